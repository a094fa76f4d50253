//! The server's simulation, with a git that misbehaves as if a pin had taken it over.

use std::fs;
use std::net::TcpListener;
use std::os::unix::fs::PermissionsExt;
use std::process::Command;
use std::sync::mpsc;

use crate::support::Fixture;
use crate::support::server::Server;

/// Which of its four attempts worked: connect, read outside, write to the mirror, chmod it.
fn attempts(opt_out: &str) -> [bool; 4] {
    let world = Fixture::new();
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = listener.local_addr().unwrap();
    let (connected, connections) = mpsc::channel();
    std::thread::spawn(move || {
        for _closed_after_it_is_counted in listener.incoming() {
            let _ = connected.send(());
        }
    });

    let bin = tempfile::tempdir().unwrap();
    let secret = bin.path().join("secret");
    fs::write(&secret, "made up").unwrap();
    let path = std::env::var("PATH").unwrap();
    let real = std::env::split_paths(&path)
        .map(|dir| dir.join("git"))
        .find(|git| git.is_file());
    let script = format!(
        r#"#!/bin/sh
        case "$*" in *merge-tree*)
            mirror=$(head -n 1 "$GIT_DIR/objects/info/alternates")
            results=$GIT_DIR/../../results
            {git} ls-remote git://{address}/none
            touch "$results/tried"
            cat {secret} && touch "$results/read"
            touch "${{mirror:?}}/planted"
            chmod +t "$mirror"
        esac </dev/null >/dev/null 2>&1
        exec {git} "$@""#,
        git = real.unwrap().display(),
        secret = secret.display(),
    );
    // A shell writes it: a file that this process has open cannot be run by another test's child.
    let git = bin.path().join("git");
    let write = Command::new("sh")
        .args(["-c", r#"printf %s "$1" >"$0""#])
        .arg(&git)
        .arg(script)
        .status();
    assert!(write.unwrap().success());
    fs::set_permissions(&git, fs::Permissions::from_mode(0o755)).unwrap();

    let settings = Server::settings(&world.github)
        .env("PATH", format!("{}:{path}", bin.path().display()))
        .env("PINSET_UNCONFINED", opt_out);
    let server = Server::start_with(&world.github, settings);
    // Only a conflict is sure to be put to git.
    let pr = world.propose("add-clashing", &[&world.clashing]);
    server.settle(&world.github);
    assert!(
        world
            .fork
            .concluded(pr.head, "pinset")
            .summary
            .contains("src/c.c")
    );

    let found = |test: [&str; 2]| {
        let find = Command::new("find")
            .arg(server.data_dir())
            .args(test)
            .output();
        !find.unwrap().stdout.is_empty()
    };
    assert!(found(["-name", "tried"]));
    [
        connections.try_recv().is_ok(),
        found(["-name", "read"]),
        found(["-name", "planted"]),
        found(["-perm", "-1000"]),
    ]
}

#[test]
fn the_servers_simulation_is_confined_unless_its_operator_opts_out() {
    assert_eq!(attempts(""), [false; 4]);
    assert_eq!(attempts("simulations"), [true; 4]);
}
