//! What starting and stopping have in common for every process, with or without a database.

use std::net::SocketAddr;
use std::time::Duration;

use tokio::net::TcpListener;
use tokio::signal::unix::{Signal, SignalKind, signal};

use super::settings::Settings;
use crate::error::{Error, IoContext, Result};
use crate::sandbox;

/// For jobs that are stopped to finish a write and give their leases back.
pub const HALT_GRACE: Duration = Duration::from_secs(4);

pub struct StopSignals {
    terminate: Signal,
    interrupt: Signal,
}

impl StopSignals {
    pub fn listen() -> Result<Self> {
        Ok(Self {
            terminate: signal(SignalKind::terminate()).doing("listen for SIGTERM")?,
            interrupt: signal(SignalKind::interrupt()).doing("listen for SIGINT")?,
        })
    }

    pub async fn next(&mut self) {
        tokio::select! { _ = self.terminate.recv() => {}, _ = self.interrupt.recv() => {} }
    }
}

pub async fn listen(address: SocketAddr) -> Result<TcpListener> {
    TcpListener::bind(address).await.map_err(|error| {
        Error::trouble(
            format!("cannot listen on {address}: {error}"),
            "set PINSET_LISTEN to an address of this machine that is free",
        )
    })
}

pub fn check_simulation_sandbox(settings: &Settings) -> Result<()> {
    if settings.unconfined {
        tracing::warn!("simulations run without a sandbox, as PINSET_UNCONFINED says");
        return Ok(());
    }
    sandbox::check_simulation().map_err(|error| Error {
        hint: format!(
            "{}, or opt out with PINSET_UNCONFINED=simulations",
            error.hint
        ),
        ..error
    })
}
