//! Standbys, poolers, proxies and TLS.
