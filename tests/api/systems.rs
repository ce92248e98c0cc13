//! The server among other systems: clients, load balancers, poolers and databases.

mod clients;
mod cluster;
mod crowds;
mod databases;
mod decoders;
mod failover;
mod tls;
