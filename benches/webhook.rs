//! Signed deliveries at a fixed rate, on loopback, while the server simulates.
//!
//!     cargo bench --bench webhook
//!
//! `PINSET_BENCH_RATE` (500 a second), `PINSET_BENCH_SECONDS` (20) and `PINSET_BENCH_BINARY`
//! change what is run. It exits 1 if a target is missed.

#[path = "../tests/pinset/support/mod.rs"]
mod support;

use std::collections::HashSet;
use std::process::ExitCode;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::time::{Duration, Instant};

use serde_json::{Value, json};
use sqlx::Connection;
use support::github::WEBHOOK_SECRET;
use support::server::Server;
use support::{Event, Fixture, SET, pin_file};

const SENDERS: usize = 64;
const P99_TARGET: Duration = Duration::from_millis(50);
const IDLE_TARGET_MB: f64 = 50.0;
/// The deliveries name pull requests from this number up, so that each is a row of its own.
const FIRST_NUMBER: usize = 100_000;

fn main() -> ExitCode {
    let setting = |name, default| std::env::var(name).map_or(default, |v| v.parse().unwrap());
    let rate: usize = setting("PINSET_BENCH_RATE", 500);
    let total = (rate * setting("PINSET_BENCH_SECONDS", 20)).min(200_000);

    let world = Fixture::new();
    // They are for a second repository, about which the stand-in never answers. So their jobs
    // stay in the database, where they can be counted after a kill.
    let flooded = world.upstream.fork("flooded/engine");
    flooded.install();
    let binary = std::env::var("PINSET_BENCH_BINARY");
    let binary = binary.as_deref().unwrap_or(env!("CARGO_BIN_EXE_pinset"));
    let mut server = Server::spawn_line(Server::settings(&world.github), &[binary, "serve"]);
    world.github.set_webhook(&server.webhook());
    server.settle(&world.github);
    let idle_mb = resident_mb(&server);
    flooded.commit("notes", "Add notes", &[("NOTES.md", "x")]);
    flooded.open_pull("notes", "master");
    let events = deliveries(&world.github.take_events().pop().unwrap(), total);
    let _silence = world.github.hold("/repos/flooded/");

    let done = AtomicBool::new(false);
    let (mut latencies, checks) = std::thread::scope(|scope| {
        let simulating = scope.spawn(|| keep_simulating(&world, &done));
        let latencies = send_at_rate(&server.webhook(), &events, rate);
        done.store(true, Ordering::Relaxed);
        (latencies, simulating.join().unwrap())
    });
    let loaded_mb = resident_mb(&server);
    server.kill();
    let lost = total - stored(&server);

    let refused = total - latencies.len();
    latencies.sort();
    let at = |share: f64| latencies[((latencies.len() - 1) as f64 * share) as usize];
    println!(
        "{total} deliveries of {} bytes at {rate} a second",
        events[0].0.body.len()
    );
    println!(
        "answered in: median {:.1?}, p99 {:.1?}, most {:.1?}",
        at(0.5),
        at(0.99),
        at(1.0)
    );
    println!("refused: {refused}; missing after kill -9: {lost}");
    println!("pin-set checks concluded meanwhile: {checks}");
    println!("resident: {idle_mb:.1} MB idle, {loaded_mb:.1} MB after the load");
    let met =
        at(0.99) < P99_TARGET && refused + lost == 0 && checks > 0 && idle_mb < IDLE_TARGET_MB;
    ExitCode::from(u8::from(!met))
}

/// Copies of `model`, each for another pull request, and their signatures.
fn deliveries(model: &Event, count: usize) -> Vec<(Event, String)> {
    let mut payload: Value = serde_json::from_str(&model.body).unwrap();
    // A real `pull_request` payload is about this long.
    payload["padding"] = json!("x".repeat(25_000_usize.saturating_sub(model.body.len())));
    let signed = |index| {
        payload["pull_request"]["number"] = json!(FIRST_NUMBER + index);
        let event = Event::new(&model.name, &payload);
        let signature = event.signature(WEBHOOK_SECRET);
        (event, signature)
    };
    (0..count).map(signed).collect()
}

/// The latency of each accepted delivery. It counts from when the delivery was due, so a stall
/// cannot hide by holding the senders back.
fn send_at_rate(url: &str, events: &[(Event, String)], rate: usize) -> Vec<Duration> {
    let (start, next) = (
        Instant::now() + Duration::from_millis(200),
        AtomicUsize::new(0),
    );
    let sender = || {
        let config = ureq::Agent::config_builder().proxy(None);
        let agent = config
            .timeout_global(Some(Duration::from_secs(10)))
            .build()
            .new_agent();
        let mut latencies = Vec::new();
        loop {
            let index = next.fetch_add(1, Ordering::Relaxed);
            let Some((event, signature)) = events.get(index) else {
                return latencies;
            };
            let due = start + Duration::from_secs_f64(index as f64 / rate as f64);
            std::thread::sleep(due.saturating_duration_since(Instant::now()));
            let answer = agent
                .post(url)
                .header("X-GitHub-Event", &event.name)
                .header("X-GitHub-Delivery", &event.guid)
                .header("X-Hub-Signature-256", signature)
                .send(&event.body);
            if let Ok(mut answer) = answer
                && answer.status() == 202
                && answer.body_mut().read_to_vec().is_ok()
            {
                latencies.push(due.elapsed());
            }
        }
    };
    std::thread::scope(|scope| {
        let senders: Vec<_> = (0..SENDERS).map(|_| scope.spawn(sender)).collect();
        senders
            .into_iter()
            .flat_map(|sender| sender.join().unwrap())
            .collect()
    })
}

/// Repins one pin again and again, each time at a commit that no cache knows.
fn keep_simulating(world: &Fixture, done: &AtomicBool) -> usize {
    world.propose("repin", &[&world.alpha, &world.beta, &world.gamma]);
    let mut checks = 0;
    while !done.load(Ordering::Relaxed) {
        let count = [("src/count.c", &*format!("int count = {checks};\n"))];
        let gamma = world
            .gamma
            .at(world.contributor.commit("gamma", "Count on", &count));
        let set = pin_file(&[&world.alpha, &world.beta, &gamma]);
        let head = world.fork.commit("repin", "Repin gamma", &[(SET, &set)]);
        world.github.deliver();
        let check = world.fork.concluded(head, "pinset");
        assert_eq!(check.conclusion.as_deref(), Some("success"), "{check:#?}");
        checks += 1;
    }
    checks
}

/// How many of the deliveries have a job in the database.
fn stored(server: &Server) -> usize {
    let url = format!("sqlite://{}", server.data_dir().join("pinset.db").display());
    let keys: Vec<String> = tokio::runtime::Runtime::new().unwrap().block_on(async {
        let mut database = sqlx::SqliteConnection::connect(&url).await.unwrap();
        let query = sqlx::query_scalar("SELECT key FROM jobs");
        query.fetch_all(&mut database).await.unwrap()
    });
    let numbers = keys
        .iter()
        .filter_map(|key| key.rsplit('/').next()?.parse::<usize>().ok());
    numbers
        .filter(|number| *number >= FIRST_NUMBER)
        .collect::<HashSet<_>>()
        .len()
}

fn resident_mb(server: &Server) -> f64 {
    let status = std::fs::read_to_string(format!("/proc/{}/status", server.pid())).unwrap();
    let line = status
        .lines()
        .find(|line| line.starts_with("VmRSS:"))
        .unwrap();
    line.split_whitespace()
        .nth(1)
        .unwrap()
        .parse::<f64>()
        .unwrap()
        / 1024.0
}
