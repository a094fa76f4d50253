//! `pinset worker --server`, and what the server lets a worker's token do.

use serde_json::{Value, json};

use super::confinement::{await_process, marked_seconds};
use super::in_the_app::{COMPILE, add_gamma, check, evidence, say, world};
use super::project::gate;
use crate::support::server::Server;
use crate::support::{Fixture, Pinset, wait_for};

const TOKENS: [&str; 2] = [
    "first-0123456789abcdef0123456789abcdef",
    "second-0123456789abcdef0123456789abcdef",
];
/// The server itself takes no build that needs this.
pub const ON_GPU: &str = "needs = ['gpu']\n";

pub fn settings(world: &Fixture) -> Pinset {
    Server::settings(&world.github).env("PINSET_WORKER_TOKEN", TOKENS.join(",\r\n"))
}

fn worker_settings(token: &str) -> Pinset {
    let pinset = Pinset::new().env("PINSET_WORKER_TOKEN", token);
    let data = pinset.home().join("data");
    pinset
        .env("PINSET_DATA_DIR", data)
        .env("PINSET_LISTEN", "127.0.0.1:0")
        .env("PINSET_RETRY_DELAY", "50ms")
}

fn start_worker(server: &Server, pinset: Pinset) -> Server {
    let flags = ["--have", "gpu", "--device", "test rig"];
    let line = [&["worker", "--server", &server.url][..], &flags].concat();
    Server::spawn(pinset, &line)
}

pub fn with_label(world: &Fixture, server: &Server, label: &str) -> Server {
    let pinset = worker_settings(TOKENS[0]).env("PINSET_GITHUB_GIT", world.github.git_prefix());
    Server::spawn(
        pinset,
        &["worker", "--server", &server.url, "--have", label],
    )
}

#[test]
fn a_worker_with_the_database_and_no_key_is_told_what_to_use() {
    worker_settings(TOKENS[0])
        .run(&["worker"])
        .expect(2)
        .says("give --server URL");
}

/// A worker that the test plays, one call at a time.
pub struct PlayedWorker<'a> {
    server: &'a Server,
    token: &'a str,
}

impl<'a> PlayedWorker<'a> {
    pub fn of(server: &'a Server) -> Self {
        let token = TOKENS[0];
        Self { server, token }
    }

    fn call(&self, route: &str, body: Value) -> (u16, Value) {
        self.server
            .post(&format!("/worker/{route}"), self.token, &body)
    }

    fn try_claim(&self) -> (u16, Value) {
        let version = env!("CARGO_PKG_VERSION");
        self.call("claim", json!({"version": version, "have": ["gpu"]}))
    }

    pub fn claim(&self) -> Value {
        wait_for("a build", || {
            let (status, build) = self.try_claim();
            assert_eq!(status, 200, "{build}");
            Some(build).filter(|build| !build.is_null())
        })
    }

    /// One for each of the two tags.
    pub fn claim_both(&self) -> [Value; 2] {
        [self.claim(), self.claim()]
    }

    pub fn renew(&self, build: &Value) -> u16 {
        self.call("renew", json!({"ticket": build["ticket"]})).0
    }

    pub fn report(&self, build: &Value, status: &str) -> u16 {
        let request = &build["request"];
        let run = json!({
            "tag": request["plan"]["bases"][0]["tag"], "aged": false, "newest": false,
            "tree": request["subject"]["tree"], "gate": request["gate"]["name"], "status": status,
            "steps": [], "features": [], "remembered": false,
        });
        self.end(build, json!({"built": run}))
    }

    fn end(&self, build: &Value, end: Value) -> u16 {
        let report = json!({"ticket": build["ticket"], "end": end});
        self.call("report", report).0
    }

    pub fn finish(&self, builds: [Value; 2], status: &str) {
        for build in builds {
            assert_eq!(self.report(&build, status), 200);
        }
    }
}

#[test]
#[ignore = "needs bubblewrap"]
fn a_url_and_a_token_are_enough_to_build_a_private_fork_beside_sqlite() {
    let compare = "[[compare]]\nname = 'files'\ngate = 'cuda'\nrun = 'ls src/a.c'\n";
    let world = world(&(gate("cuda", ON_GPU, &[COMPILE]) + compare));
    world.fork.make_private();
    let server = Server::start_with(&world.github, settings(&world));
    let pr = add_gamma(&world, &server);

    let stranger = worker_settings(&"x".repeat(32));
    stranger
        .run(&["worker", "--server", &server.url])
        .expect(2)
        .says("does not know this worker's token");
    worker_settings("short")
        .run(&["worker", "--server", &server.url])
        .expect(2)
        .says("at least 32");

    let mut worker = start_worker(&server, worker_settings(TOKENS[1]));
    for command in ["/pinset verify\n/pinset compare", "/pinset verify"] {
        say(&world, &pr, command);
        server.settle(&world.github);
        assert_eq!(check(&world, &pr, "success").title, "2 gate runs passed");
        // The second time, the pass is remembered and has the first one's log.
        let page = world.fork.concluded(pr.head, "pinset").details_url.unwrap();
        assert!(
            server
                .get(&page.replacen('?', "/logs/0?", 1))
                .1
                .contains("gamma.c")
        );
    }
    let comment = evidence(&world, &pr);
    for words in [
        "test rig",
        &pr.head.to_string()[..7],
        "each repeats exactly",
    ] {
        assert!(comment.contains(words), "{words}: {comment}");
    }
    assert!(worker.stop().success());
    assert!(!worker.data_dir().join("pinset.db").exists());
    assert!(!(worker.log() + &server.log()).contains(TOKENS[1]));
}

#[test]
#[ignore = "needs bubblewrap"]
fn a_worker_gives_its_build_back_when_it_stops_and_drops_one_that_is_withdrawn() {
    let seconds = marked_seconds(7);
    let world = world(&gate(
        "cuda",
        ON_GPU,
        &[("slow", &format!("sleep {seconds}"))],
    ));
    let server = Server::start_with(&world.github, settings(&world));
    let pr = add_gamma(&world, &server);
    say(&world, &pr, "/pinset verify");
    let hasty = worker_settings(TOKENS[0]).env("PINSET_DRAIN_TIMEOUT", "10ms");
    let mut worker = start_worker(&server, hasty);
    await_process(&seconds, true);
    assert!(worker.stop().success());
    await_process(&seconds, false);
    assert_eq!(worker.logged("the job ended")[0]["outcome"], "reported");

    worker.restart();
    await_process(&seconds, true);
    world.fork.close_pull(pr.number);
    server.settle(&world.github);
    await_process(&seconds, false);
}

#[test]
fn a_token_answers_only_for_its_own_leases_and_only_once() {
    let world = world(&gate("cuda", ON_GPU, &[COMPILE]));
    let server = &Server::start_with(&world.github, settings(&world));
    let pr = add_gamma(&world, server);
    say(&world, &pr, "/pinset verify");
    let [own, other, stranger] =
        [TOKENS[0], TOKENS[1], "guess"].map(|token| PlayedWorker { server, token });
    assert_eq!(stranger.try_claim().0, 401);
    let outdated = json!({"version": "0.0.0", "have": []});
    assert_eq!(own.call("claim", outdated).0, 409);

    let [first, second] = own.claim_both();
    assert_eq!(other.try_claim(), (200, Value::Null));
    assert_eq!(stranger.report(&first, "passed"), 401);
    assert_eq!(other.report(&first, "passed"), 410);
    assert_eq!(other.renew(&first), 410);
    let mut mixed_up = second.clone();
    mixed_up["ticket"] = first["ticket"].clone();
    assert_eq!(own.report(&mixed_up, "passed"), 409);
    mixed_up["ticket"] = json!("1.0");
    assert_eq!(own.report(&mixed_up, "passed"), 410);

    let requests = world.github.requests();
    let minted = requests
        .iter()
        .rfind(|request| request.is("POST /access_tokens"));
    let least = json!({"repositories": ["engine"], "permissions": {"contents": "read"}});
    assert_eq!(minted.unwrap().body, least);

    assert_eq!(own.report(&first, "failed"), 200);
    assert_eq!(own.report(&first, "passed"), 410);
    assert_eq!(own.report(&second, "passed"), 200);
    server.settle(&world.github);
    check(&world, &pr, "failure");
}

#[test]
fn a_dead_workers_build_passes_to_another_and_its_late_word_changes_nothing() {
    let world = world(&gate("cuda", ON_GPU, &[COMPILE]));
    let settings = settings(&world).env("PINSET_LEASE", "2s");
    let server = Server::start_with(&world.github, settings);
    let pr = add_gamma(&world, &server);
    say(&world, &pr, "/pinset verify");
    let worker = PlayedWorker::of(&server);
    let forsaken = worker.claim();
    assert_eq!(worker.report(&worker.claim(), "passed"), 200);

    let again = worker.claim();
    assert_eq!(again["request"], forsaken["request"]);
    assert_eq!(worker.report(&forsaken, "failed"), 410);
    assert_eq!(worker.report(&again, "passed"), 200);
    server.settle(&world.github);
    check(&world, &pr, "success");
}

#[test]
fn a_workers_trouble_is_tried_again_and_is_never_the_sets_failure() {
    let world = world(&gate("cuda", ON_GPU, &[COMPILE]));
    let server = Server::start_with(&world.github, settings(&world));
    let pr = add_gamma(&world, &server);
    say(&world, &pr, "/pinset verify");
    let worker = PlayedWorker::of(&server);
    let trouble = json!({"kind": "Trouble", "cause": "the disk is full", "hint": "free some"});
    for _ in 0..2 * 4 {
        assert_eq!(
            worker.end(&worker.claim(), json!({"trouble": trouble})),
            200
        );
    }
    server.settle(&world.github);
    let summary = check(&world, &pr, "action_required").summary;
    assert!(summary.contains("the disk is full"), "{summary}");
}
