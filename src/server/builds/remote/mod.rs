//! Build workers that reach the server over HTTP, and hold nothing but a token.

mod client;
mod protocol;
mod routes;
mod worker;

pub use routes::router;
pub use worker::run as run_worker;
