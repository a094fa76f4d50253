//! The repository's page, with 90 days of runs of 43 pins on 16 tags behind it.
//!
//!     cargo bench --bench page
//!
//! `PINSET_BENCH_RUNS_A_DAY` (24) and `PINSET_BENCH_BINARY` change what is run. It exits 1 if the
//! target is missed.

#[path = "../tests/pinset/support/mod.rs"]
mod support;

use std::process::ExitCode;
use std::time::{Duration, Instant};

use support::nightly::large_world;
use support::server::Server;
use support::{FORK, SET, pin_file};

const DAYS: usize = 90;
const OPEN_PULLS: usize = 10;
const VISITS: usize = 200;
const P99_TARGET: Duration = Duration::from_millis(100);

fn main() -> ExitCode {
    let runs_a_day =
        std::env::var("PINSET_BENCH_RUNS_A_DAY").map_or(24, |item| item.parse().unwrap());
    let binary = std::env::var("PINSET_BENCH_BINARY");
    let binary = binary.as_deref().unwrap_or(env!("CARGO_BIN_EXE_pinset"));

    let (world, pins) = large_world();
    let pins: Vec<_> = pins.iter().collect();
    world
        .fork
        .commit("master", "Pin them all", &[(SET, &pin_file(&pins))]);
    world.schedule_nightly(60);
    for dropped in 0..OPEN_PULLS {
        let mut pins = pins.clone();
        pins.remove(dropped);
        world.propose(&format!("drop-{dropped}"), &pins);
    }
    let server = Server::spawn_line(Server::settings(&world.github), &[binary, "serve"]);
    world.github.set_webhook(&server.webhook());
    server.settle(&world.github);

    // The past is copies of the real run, spread over the days.
    let (runs, apart) = (DAYS * runs_a_day, 24 * 3600 * 1000 / runs_a_day);
    server.sql(
        &format!(
            "WITH RECURSIVE past(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM past WHERE n < {runs} - 1)
             INSERT INTO runs SELECT lower(hex(randomblob(16))), installation, repo, subject,
                 created_at - n * {apart}, size, report
             FROM past, (SELECT * FROM runs WHERE subject = 'branch' LIMIT 1)"
        ),
        &[],
    );
    server.invent_nights(DAYS as i64 - 1, |_| "as-predicted");
    let stored = "SELECT count(*) || ' runs, ' || (sum(size) >> 20) || ' MB' FROM runs";
    println!("stored: {}", server.sql(stored, &[])[0]);

    let requests = world.github.count("/");
    let mut met = true;
    for tail in ["", "/status.json", "/badge.svg"] {
        let path = format!("/repos/{FORK}{tail}");
        let visit = |_| {
            let start = Instant::now();
            let (status, body) = server.get(&path);
            assert!(status == 200 && body.contains("next nightly"), "{body}");
            start.elapsed()
        };
        let mut times: Vec<_> = (0..VISITS).map(visit).collect();
        times.sort();
        let (median, p99) = (times[VISITS / 2], times[VISITS * 99 / 100]);
        println!("{path}: median {median:.1?}, p99 {p99:.1?}");
        met &= p99 < P99_TARGET;
    }
    let requests = world.github.count("/") - requests;
    println!("requests to GitHub meanwhile: {requests}");
    ExitCode::from(u8::from(!met || requests > 0))
}
