//! The server among other systems: clients, load balancers, poolers and databases.

mod clients;
mod crowds;
