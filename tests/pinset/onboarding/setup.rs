//! `pinset setup`

use std::io::{BufRead, BufReader, Read};
use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;
use std::process::{Child, ChildStdout, Command, Stdio};

use serde_json::{Value, json};

use crate::support::github::{APP_ID, WEBHOOK_SECRET};
use crate::support::*;

const PUBLIC_URL: &str = "https://pinset.example";

/// A running `pinset setup`.
pub struct Setup {
    process: Child,
    stdout: BufReader<ChildStdout>,
    /// The address that it printed.
    url: String,
    dir: PathBuf,
}

impl Setup {
    pub fn start(pinset: &Pinset, flags: &[&str]) -> Self {
        let dir = pinset.home().join("the App's files");
        let mut command = pinset.command();
        command
            .args(["setup", "--url", PUBLIC_URL, "--dir"])
            .arg(&dir)
            .args(flags);
        let mut process = command
            .stdout(Stdio::piped())
            .stderr(Stdio::null())
            .spawn()
            .unwrap();
        let mut stdout = BufReader::new(process.stdout.take().unwrap());
        let line = stdout
            .by_ref()
            .lines()
            .map(Result::unwrap)
            .find(|line| line.contains("http://"));
        Self {
            process,
            stdout,
            url: line.unwrap().trim().into(),
            dir,
        }
    }

    /// Does what a browser would, up to the address to which GitHub sends it back.
    pub fn register(&self, github: &GitHub) -> String {
        let page = get(&self.url).1;
        let manifest = [("manifest", attribute(&page, "value"))];
        let mut answer = agent()
            .post(attribute(&page, "action"))
            .send_form(manifest)
            .unwrap();
        let create = attribute(&answer.body_mut().read_to_string().unwrap(), "action");
        let answer = agent().post(github.site() + &create).send_empty().unwrap();
        answer.headers()["location"].to_str().unwrap().into()
    }

    /// Goes back from GitHub, and returns the last page.
    pub fn follow(&self, back: &str) -> String {
        let (status, page) = get(back);
        assert_eq!(status, 200, "{page}");
        page
    }

    /// Waits for it to succeed, and returns the rest of what it printed.
    pub fn finish(&mut self) -> String {
        let mut printed = String::new();
        self.stdout.read_to_string(&mut printed).unwrap();
        assert!(self.process.wait().unwrap().success());
        printed
    }
}

impl Drop for Setup {
    fn drop(&mut self) {
        let _ = self.process.kill();
        let _ = self.process.wait();
    }
}

fn agent() -> ureq::Agent {
    let config = ureq::Agent::config_builder().http_status_as_error(false);
    config.proxy(None).max_redirects(0).build().new_agent()
}

fn get(url: &str) -> (u16, String) {
    let mut answer = agent().get(url).call().unwrap();
    (
        answer.status().as_u16(),
        answer.body_mut().read_to_string().unwrap(),
    )
}

fn attribute(html: &str, name: &str) -> String {
    let (_, rest) = html.split_once(&format!(" {name}=\"")).unwrap();
    rest.split('"')
        .next()
        .unwrap()
        .replace("&#34;", "\"")
        .replace("&#39;", "'")
}

#[test]
fn it_registers_an_app_that_cannot_push_and_saves_its_secrets_privately() {
    let github = GitHub::start();
    let pinset = github.pinset();
    let mut setup = Setup::start(&pinset, &[]);

    let page = setup.follow(&setup.register(&github));
    let printed = setup.finish();

    let (path, manifest) = github.posted_manifest().unwrap();
    assert_eq!(path, "/settings/apps/new");
    assert_eq!(
        manifest["hook_attributes"]["url"],
        "https://pinset.example/webhook"
    );
    assert_eq!(manifest["public"], false);
    assert_eq!(
        manifest["default_permissions"],
        json!({
            "checks": "write", "contents": "read", "issues": "write", "merge_queues": "read",
            "metadata": "read", "pull_requests": "write",
        })
    );
    let mode = |name| {
        setup
            .dir
            .join(name)
            .metadata()
            .unwrap()
            .permissions()
            .mode()
            & 0o777
    };
    let modes = [
        ".",
        "private-key.pem",
        "webhook-secret",
        "settings",
        "env.sh",
    ]
    .map(mode);
    assert_eq!(modes, [0o700, 0o600, 0o600, 0o600, 0o600]);
    let read = |path| std::fs::read_to_string(path).unwrap();
    assert_eq!(
        read(setup.dir.join("private-key.pem")),
        read(github.key_file())
    );
    assert_eq!(read(setup.dir.join("webhook-secret")), WEBHOOK_SECRET);
    for shown in [&page, &printed] {
        assert!(shown.contains("/apps/pinset/installations/new"), "{shown}");
        assert!(
            !shown.contains("PRIVATE KEY") && !shown.contains(WEBHOOK_SECRET),
            "{shown}"
        );
    }

    // The saved files are all that the App's commands need.
    github.repo(FORK).install();
    let doctor = Command::new("sh")
        .args(["-c", r#". "$1/env.sh" && "$2" doctor"#, "sh"])
        .args([&setup.dir, &binary::program()])
        .env_clear()
        .env("PATH", std::env::var_os("PATH").unwrap())
        .env("HOME", pinset.home())
        .output();
    Run::from_output(doctor.unwrap())
        .expect(0)
        .says("ok    key")
        .says("https://pinset.example/runs/");

    let again = [
        "setup",
        "--url",
        PUBLIC_URL,
        "--dir",
        setup.dir.to_str().unwrap(),
    ];
    pinset
        .run(&again)
        .expect(2)
        .says("already holds private-key.pem");
}

#[test]
fn a_wrong_state_is_turned_away_and_a_failed_exchange_can_be_repeated() {
    let github = GitHub::start();
    let pinset = github.pinset();
    let mut setup = Setup::start(&pinset, &[]);
    let back = setup.register(&github);
    let (root, state) = setup.url.split_once("?state=").unwrap();

    let (status, page) = get(root);
    assert!(status == 403 && !page.contains(state), "{page}");
    assert_eq!(get(&back.replace(state, "guess")).0, 403);
    assert_eq!(github.count("/conversions"), 0);

    github.fail("/conversions", 1, Fault::Status(422));
    let (status, page) = get(&back);
    assert!(status == 502 && page.contains("told to fail"), "{page}");
    setup.follow(&back);
    setup.finish();
}

#[test]
fn no_key_is_lost_to_another_writer_of_the_folder() {
    let github = GitHub::start();
    let pinset = github.pinset();
    let mut setup = Setup::start(&pinset, &[]);
    let dir = setup.dir.to_str().unwrap();
    let second = pinset.run(&["setup", "--url", PUBLIC_URL, "--dir", dir]);
    second.expect(2).says("another `pinset setup`");

    let read = |path| std::fs::read_to_string(path).unwrap();
    std::fs::write(setup.dir.join("private-key.pem"), "another's").unwrap();
    setup.follow(&setup.register(&github));
    let spare = format!("app-{APP_ID}");
    assert!(setup.finish().contains(&format!("{spare}/ruleset.json")));
    assert_eq!(read(setup.dir.join("private-key.pem")), "another's");
    let spare = setup.dir.join(spare);
    assert_eq!(read(spare.join("private-key.pem")), read(github.key_file()));
    let ruleset: Value = serde_json::from_str(&read(spare.join("ruleset.json"))).unwrap();
    assert_eq!(
        ruleset["rules"][0]["parameters"]["required_status_checks"],
        json!([{"context": "pinset", "integration_id": APP_ID}])
    );
}

#[test]
fn mistakes_are_caught_before_an_app_exists() {
    let pinset = Pinset::new();
    std::fs::write(pinset.home().join("file"), "").unwrap();
    for (flags, message) in [
        (
            &["--url", "http://localhost:3000"][..],
            "cannot send webhooks",
        ),
        (&["--url", "http://[::1]"], "cannot send webhooks"),
        (&["--url", "pinset.example"], "write it like https://"),
        (
            &["--url", PUBLIC_URL, "--org", "a/b"],
            "organisation's login",
        ),
        (&["--url", PUBLIC_URL, "--allow-workflows"], "--allow-push"),
        (
            &["--url", PUBLIC_URL, "--dir", "file/below"],
            "cannot write in",
        ),
    ] {
        pinset
            .run(&[&["setup"], flags].concat())
            .expect(2)
            .says(message);
    }
}

#[test]
#[ignore = "needs Chromium and playwright-core"]
fn an_organisation_registers_in_a_real_browser() {
    let github = GitHub::start();
    let pinset = github.pinset();
    let mut setup = Setup::start(
        &pinset,
        &[
            "--org",
            "downstream",
            "--allow-push",
            "--allow-workflows",
            "--allow-actions",
        ],
    );
    let path = std::env::var_os("PATH").unwrap();
    let chromium = std::env::split_paths(&path)
        .map(|dir| dir.join("chromium"))
        .find(|file| file.exists());

    let browser = Command::new("node")
        .arg(concat!(
            env!("CARGO_MANIFEST_DIR"),
            "/tests/pinset/onboarding/setup.js"
        ))
        .arg(chromium.expect("chromium is not on PATH"))
        .arg(&setup.url)
        .args(std::env::var_os("PINSET_TEST_SCREENSHOTS"))
        .env("NODE_PATH", node_modules())
        .output()
        .unwrap();
    assert!(
        browser.status.success(),
        "{}",
        String::from_utf8_lossy(&browser.stderr)
    );
    setup.finish();

    let seen: Value = serde_json::from_slice(&browser.stdout).unwrap();
    assert_eq!(seen["errors"], json!([]));
    assert!(
        seen["start"].as_str().unwrap().contains("contents\twrite"),
        "{seen}"
    );
    let steps = seen["afterwards"].as_str().unwrap();
    assert!(steps.contains("Require the pinset check"), "{steps}");
    let (path, manifest) = github.posted_manifest().unwrap();
    assert_eq!(path, "/organizations/downstream/settings/apps/new");
    assert_eq!(manifest["name"], "pinset for downstream");
    assert_eq!(manifest["default_permissions"]["contents"], "write");
    assert_eq!(manifest["default_permissions"]["workflows"], "write");
    assert_eq!(manifest["default_permissions"]["actions"], "write");
    assert_eq!(manifest["default_events"][7], "workflow_run");
    assert!(setup.dir.join("private-key.pem").exists());
}
