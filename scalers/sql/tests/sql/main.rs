//! The SQL triggers, against real servers.

mod account;
mod both;
mod mysql;
mod mysql_scripted;
mod parameters;
mod postgresql;
mod server;
