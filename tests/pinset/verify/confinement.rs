//! What a step cannot do.

use std::io::{ErrorKind, Read};
use std::net::TcpListener;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use super::project::{Answer, Project, gate};

const CONNECT: &str = r#"
#include <arpa/inet.h>
#include <stdlib.h>
int main(int count, char **words) {
    struct sockaddr_in to = {.sin_family = AF_INET, .sin_port = htons(atoi(words[1]))};
    to.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
    return connect(socket(AF_INET, SOCK_STREAM, 0), (void *)&to, sizeof to) ? 7 : 0;
}
"#;

fn reason(answer: &Answer, gate: usize) -> String {
    answer.gates(1)[gate]["steps"][0]["failure"]["reason"]
        .as_str()
        .unwrap()
        .into()
}

#[test]
#[ignore = "needs bubblewrap"]
fn a_step_reaches_no_network() {
    let project = Project::new();
    project.set(
        "pr-set.json",
        &[&project.pin(1, "v1", &[("connect.c", CONNECT)])],
    );
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    listener.set_nonblocking(true).unwrap();
    let script = format!(
        "cc -o connect connect.c; ./connect {}",
        listener.local_addr().unwrap().port()
    );
    project.configure(&[&gate("cpu", "", &[("connect", &script)])]);
    assert_eq!(reason(&project.run("verify"), 0), "exited with 7");
    assert_eq!(listener.accept().unwrap_err().kind(), ErrorKind::WouldBlock);

    project.write("connect.c", CONNECT);
    let unconfined = Command::new("sh")
        .args(["-ec", &script])
        .current_dir(project.path(""))
        .status();
    assert!(unconfined.unwrap().success());
    listener
        .accept()
        .unwrap()
        .0
        .read_to_end(&mut Vec::new())
        .unwrap();
}

#[test]
#[ignore = "needs bubblewrap"]
fn a_step_sees_no_secret_and_writes_nothing_outside() {
    let project = Project::new();
    project.write("private/key", "secret");
    project.write("models/small", "weights");
    let (key, model) = (project.path("private/key"), project.path("models/small"));
    let (key, model) = (key.display(), model.display());
    let keys = format!("mounts = ['{model}']\nenv = {{ LEVEL = '3' }}");
    let steps = [
        (
            "reads its mount",
            &*format!("test $(cat {model}) = weights"),
        ),
        ("has its variable", "test $LEVEL = 3"),
        (
            "writes its own",
            "touch here /tmp/there $PINSET_BUILD_CACHE/kept",
        ),
        ("no other file", &format!("! cat {key}")),
        ("no write to a mount", &format!("! tee {model} </dev/null")),
        (
            "no write elsewhere",
            &format!("touch {key}.new || :; ! touch /new && ! touch ../new && ! test -w /usr/bin"),
        ),
        (
            "no token",
            "! { env; cat /proc/[0-9]*/environ; } | grep -a made-up-toke[n]",
        ),
        ("no device", "! ls /dev | grep -E 'nvidia|dri|kfd'"),
    ];
    project.configure(&[&gate("cpu", &keys, &steps)]);
    let mut pinset = project.command("verify --allow-mount models");
    let answer = Answer::from(pinset.env("GH_TOKEN", "made-up-token").output().unwrap());
    assert_eq!(
        answer.gates(0)[0]["steps"].as_array().unwrap().len(),
        steps.len()
    );
    assert_eq!(
        std::fs::read_to_string(project.path("models/small")).unwrap(),
        "weights"
    );
    assert!(!project.path("private/key.new").exists());
}

#[cfg(unix)]
#[test]
fn only_the_operator_allows_a_mount() {
    let project = Project::new();
    project.write("private/key", "secret");
    project.write("models/small", "weights");
    std::os::unix::fs::symlink(project.path("private"), project.path("models/link")).unwrap();
    let cases = [
        ("private", "does not allow"),
        ("models/link", "does not allow"),
        ("models-2", "does not allow"),
        ("models/large", "is not on this machine"),
    ];
    let mounting = |name| {
        gate(
            name,
            &format!("mounts = ['{}']", project.path(name).display()),
            &[("read", "true")],
        )
    };
    project.configure(&[&cases.map(|(name, _)| mounting(name)).concat()]);
    let gates = project.run("verify --allow-mount models").gates(2);
    for (index, (_, reason)) in cases.iter().enumerate() {
        assert_eq!(gates[index]["status"], "deferred");
        assert!(
            gates[index]["reason"].as_str().unwrap().ends_with(reason),
            "{gates}"
        );
    }
}

#[cfg(unix)]
#[test]
fn without_a_sandbox_nothing_is_built_and_the_set_is_not_blamed() {
    let project = Project::new();
    let marker = project.path("ran");
    project.configure(&[&gate(
        "cpu",
        "",
        &[("build", &format!(": >{}", marker.display()))],
    )]);
    let path = std::env::var_os("PATH").unwrap();
    let git = std::env::split_paths(&path)
        .map(|dir| dir.join("git"))
        .find(|git| git.is_file());
    std::fs::create_dir(project.path("bin")).unwrap();
    std::os::unix::fs::symlink(git.unwrap(), project.path("bin/git")).unwrap();
    let output = project
        .command("verify")
        .env("PATH", project.path("bin"))
        .output();
    Answer::from(output.unwrap()).refuses("install bubblewrap");
    assert!(!marker.exists());
}

/// Waits until a process with `word` among its arguments exists, or none does.
pub fn await_process(word: &str, exists: bool) {
    let found = || {
        let processes = std::fs::read_dir("/proc").unwrap().flatten();
        let mut lines =
            processes.filter_map(|entry| std::fs::read(entry.path().join("cmdline")).ok());
        lines.any(|line| {
            line.split(|byte| *byte == 0)
                .any(|argument| argument == word.as_bytes())
        })
    };
    let started = Instant::now();
    while found() != exists {
        assert!(
            started.elapsed() < Duration::from_secs(60),
            "{word}: expected {exists}"
        );
        std::thread::sleep(Duration::from_millis(20));
    }
}

/// A time to sleep that marks the process as one test's.
pub fn marked_seconds(test: u32) -> String {
    format!("{}.{}", 200 + test, std::process::id())
}

#[test]
#[ignore = "needs bubblewrap"]
fn a_hung_step_is_stopped_and_no_step_leaves_a_process() {
    let project = Project::new();
    let seconds = marked_seconds(1);
    let detach = format!("setsid sleep {seconds} >/dev/null 2>&1 &");
    project.configure(&[
        &gate(
            "hangs",
            "timeout = '300ms'",
            &[("unit", &format!("{detach} sleep {seconds}"))],
        ),
        &gate(
            "hangs in a step",
            "",
            &[("unit", &format!("sleep {seconds}"))],
        ),
        "timeout = '300ms'\n",
        &gate(
            "leaves",
            "",
            &[("unit", &format!("{detach} sleep {seconds} & true"))],
        ),
    ]);
    let answer = project.run("verify");
    assert_eq!(
        [reason(&answer, 0), reason(&answer, 1)],
        ["ran out of time"; 2]
    );
    assert_eq!(answer.gates(1)[2]["status"], "passed");
    await_process(&seconds, false);
    // A slow machine is not a fact about the tree.
    assert_eq!(
        project.run("verify --gate hangs").gates(1)[0]["remembered"],
        false
    );
}

#[test]
#[ignore = "needs bubblewrap"]
fn a_build_dies_with_pinset_and_its_checkout_goes_later() {
    let project = Project::new();
    let seconds = marked_seconds(2);
    let script = format!("mkdir locked; touch locked/left-behind; chmod 0 locked; sleep {seconds}");
    project.configure(&[
        &gate("slow", "", &[("unit", &script)]),
        &gate("quick", "", &[("unit", "true")]),
    ]);
    let mut pinset = project
        .command("verify")
        .stderr(Stdio::null())
        .spawn()
        .unwrap();
    await_process(&seconds, true);
    pinset.kill().unwrap();
    pinset.wait().unwrap();
    await_process(&seconds, false);

    let left = || {
        let find = Command::new("find")
            .arg(project.path("cache"))
            .args(["-name", "locked", "-prune"])
            .output();
        !find.unwrap().stdout.is_empty()
    };
    assert!(left());
    project.run("verify --gate quick").gates(0);
    assert!(!left());
}

#[test]
#[ignore = "needs bubblewrap"]
fn memory_is_limited_across_processes_and_so_is_output() {
    let project = Project::new();
    let hold = "dd if=/dev/zero bs=24M count=1 2>/dev/null | sleep 60";
    project.configure(&[
        &gate(
            "greedy",
            "memory_mib = 1000",
            &[("unit", &format!("{hold} & {hold} & {hold}"))],
        ),
        &gate(
            "loud",
            "",
            &[("unit", "head -c 70000000 /dev/zero | tr '\\0' x")],
        ),
    ]);
    let answer = project.run("verify --build-memory-mib 64");
    assert_eq!(
        [reason(&answer, 0), reason(&answer, 1)],
        ["used too much memory", "wrote more than 64 MiB"]
    );
    assert!(answer.stdout.len() < 10_000);
}
