//! The life of a `serve` or `worker` process: start-up checks, its tasks, and draining.

use std::net::{Ipv4Addr, SocketAddr};
use std::sync::Arc;

use axum::serve::ListenerExt;
use tokio::task::JoinSet;
use tokio::time::timeout;
use tokio_util::sync::CancellationToken;

use super::builds::builders;
use super::context::Context;
use super::job::{Job, PUBLISH, QUICK, SIM};
use super::lifecycle::{HALT_GRACE, StopSignals, check_simulation_sandbox, listen};
use super::migration;
use super::permits::Permits;
use super::settings::{Settings, missing};
use super::worker::{self, Lane};
use super::{builds, logging, routes, workspace};
use crate::builds::Machine;
use crate::error::{Error, Result};
use crate::github::Api;
use crate::sandbox;

const DEFAULT_ADDRESS: SocketAddr =
    SocketAddr::new(std::net::IpAddr::V4(Ipv4Addr::LOCALHOST), 3000);
/// Quick jobs mostly wait for the network. One repository's first fetch must not fill every permit.
const QUICK_PERMITS: usize = 16;
const QUICK_SHARE: usize = 6;

pub struct Role {
    /// Whether to answer webhooks and show run pages.
    pub serves: bool,
    pub works: bool,
    pub machine: Machine,
}

/// Runs until SIGTERM or SIGINT.
pub async fn run(role: Role, api: Api) -> Result<()> {
    let settings = Settings::from_env()?;
    logging::start(&settings)?;
    if !role.serves && settings.identity.is_none() {
        return Err(Error::input(
            "this worker has neither the App's key nor a server",
            "to take only builds, give --server URL and PINSET_WORKER_TOKEN; for every job, set PINSET_APP_ID and PINSET_PRIVATE_KEY_FILE",
        ));
    }
    if settings.identity.is_none() {
        return Err(missing("PINSET_APP_ID"));
    }
    if role.serves && settings.webhook_secret.is_none() {
        return Err(missing("PINSET_WEBHOOK_SECRET"));
    }
    let mut signals = StopSignals::listen()?;

    let app = Arc::new(Context::open(settings, api, role.machine).await?);
    migration::run(&app.store, app.clock.now()).await?;
    let drained = CancellationToken::new();
    let lanes = if role.works {
        lanes(&app, &drained)?
    } else {
        Vec::new()
    };
    let listener = match app
        .settings
        .listen
        .or(role.serves.then_some(DEFAULT_ADDRESS))
    {
        Some(address) => Some(listen(address).await?),
        None => None,
    };
    let takes_builds = role.works && sandbox::check_builds().is_ok();
    if takes_builds {
        builders::note_alive(&app.store, app.clock.now()).await?;
    }
    let _herald = takes_builds.then(|| tokio::spawn(keep_noting_alive(app.clone())));
    app.store.request(vec![Job::sweep_now()?]).await?;

    let address = listener.as_ref().and_then(|bound| bound.local_addr().ok());
    let queues: Vec<_> = lanes.iter().flat_map(|lane| lane.queues.clone()).collect();
    let (mut tasks, mut publisher) = (JoinSet::new(), JoinSet::new());
    if let Some(listener) = listener {
        let listener = listener.tap_io(|stream| drop(stream.set_nodelay(true)));
        let server = axum::serve(listener, routes::router(&app, role.serves))
            .with_graceful_shutdown(app.draining.clone().cancelled_owned());
        // axum retries failed accepts itself, so this ends only when the process drains.
        tasks.spawn(async { drop(server.await) });
    }
    for lane in lanes {
        let set = lane
            .outlasts
            .as_ref()
            .map_or(&mut tasks, |_| &mut publisher);
        set.spawn(worker::serve(app.clone(), lane));
    }
    let _janitor = tokio::spawn(keep_disk_tidy(app.clone()));
    tracing::info!(
        version = env!("CARGO_PKG_VERSION"),
        address = address.map(tracing::field::display),
        queues = queues.join(" "),
        "started"
    );

    signals.next().await;
    tracing::info!("draining");
    app.draining.cancel();
    let mut all_ended = async || {
        while tasks.join_next().await.is_some() {}
        drained.cancel();
        while publisher.join_next().await.is_some() {}
    };
    tokio::select! {
        _ = timeout(app.settings.drain_timeout, all_ended()) => {}
        () = signals.next() => {}
    }
    app.halting.cancel();
    let _ended_or_left_to_their_leases = timeout(HALT_GRACE, all_ended()).await;
    tracing::info!("stopped");
    Ok(())
}

/// The work that this process can take, given its sandboxes.
fn lanes(app: &Context, drained: &CancellationToken) -> Result<Vec<Lane>> {
    let (settings, have) = (&app.settings, &app.machine.have);
    check_simulation_sandbox(settings)?;
    let mut lanes = vec![
        Lane {
            queues: vec![PUBLISH.into()],
            permits: Permits::new(QUICK_PERMITS),
            share: QUICK_SHARE,
            outlasts: Some(drained.clone()),
        },
        Lane {
            queues: vec![QUICK.into()],
            permits: Permits::new(QUICK_PERMITS),
            share: QUICK_SHARE,
            outlasts: None,
        },
        Lane {
            queues: vec![SIM.into()],
            permits: app.simulations.clone(),
            share: usize::MAX,
            outlasts: None,
        },
    ];
    match sandbox::check_builds() {
        Ok(()) => lanes.push(Lane {
            queues: builds::request::queues(have)?,
            permits: Permits::new(settings.builds),
            share: usize::MAX,
            outlasts: None,
        }),
        // Most installations never build, and should not need bubblewrap.
        Err(error) if have.is_empty() => {
            tracing::warn!(cause = error.cause, hint = error.hint, "taking no builds");
        }
        Err(error) => return Err(error),
    }
    Ok(lanes)
}

async fn keep_noting_alive(app: Arc<Context>) {
    loop {
        tokio::time::sleep(app.settings.reconcile_interval.min(builders::NOTED_EVERY)).await;
        if let Err(error) = builders::note_alive(&app.store, app.clock.now()).await {
            tracing::warn!(cause = error.cause, "cannot note that builds are taken");
        }
    }
}

/// Each machine prunes its own disk.
async fn keep_disk_tidy(app: Arc<Context>) {
    loop {
        let homes = workspace::homes(&app.settings.data_dir);
        if let Ok(wanted) = app.store.scopes().await {
            let limit = app.settings.max_mirror_bytes;
            let prune = move || workspace::prune(&homes, &wanted, limit);
            if let Ok(left) = tokio::task::spawn_blocking(prune).await {
                app.metrics.mirror_bytes.set(left.cast_signed());
            }
        }
        let _asked_or_due = timeout(app.settings.reconcile_interval, app.tidy_up.notified()).await;
    }
}
