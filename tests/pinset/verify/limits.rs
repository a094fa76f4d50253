//! The limits on what a build inherits, reaches and uses.

use std::io::ErrorKind;
use std::os::unix::fs::PermissionsExt;
use std::os::unix::net::UnixListener;

use super::project::{Answer, Project, gate};

/// Each mode holds memory for longer than it takes to be noticed.
const HOLD: &str = r#"
#define _GNU_SOURCE
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>
static void *heap(void *mib) { return memset(malloc((long)mib << 20), 1, (long)mib << 20); }
static void *late(void *mib) { usleep(300000); heap(mib); sleep(30); exit(0); }
static int memory_file(long mib) {
    int file = memfd_create("held", 0);
    char *block = heap((void *)1);
    while (mib--) write(file, block, 1 << 20);
    return file;
}
int main(int count, char **words) {
    pthread_t thread;
    switch (words[1][0]) {
    case 'f': memory_file(200); return sleep(30);
    case 't': pthread_create(&thread, 0, late, (void *)200); pthread_exit(0);
    case 'm': memset(mmap(0, 40 << 20, 3, MAP_SHARED, memory_file(40), 0), 2, 40 << 20); break;
    case 's': heap((void *)30); fork(); fork(); fork();
    }
    return sleep(1);
}
"#;

const CONNECT: &str = r#"
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>
int main(int count, char **words) {
    struct sockaddr_un to = {.sun_family = AF_UNIX};
    strcpy(to.sun_path, words[1]);
    int own = socket(AF_UNIX, SOCK_STREAM, 0);
    if (count > 2 && (bind(own, (void *)&to, sizeof to) || listen(own, 1))) return 8;
    return connect(socket(AF_UNIX, SOCK_STREAM, 0), (void *)&to, sizeof to) ? 7 : 0;
}
"#;

/// Why each gate's last step failed, or "passed".
fn ends(answer: &Answer, code: i32) -> Vec<String> {
    let gates = answer.gates(code);
    let end = |gate: &serde_json::Value| {
        let step = gate["steps"].as_array().unwrap().last().unwrap();
        step["failure"]["reason"]
            .as_str()
            .unwrap_or("passed")
            .into()
    };
    gates.as_array().unwrap().iter().map(end).collect()
}

fn with_file(name: &str, content: &str) -> Project {
    let project = Project::new();
    project.set("pr-set.json", &[&project.pin(1, "v1", &[(name, content)])]);
    project
}

#[test]
#[ignore = "needs bubblewrap"]
fn a_descriptor_that_pinset_inherited_is_closed_in_a_step() {
    let project = Project::new();
    project.write("secret", "made-up-key");
    project.configure(&[&gate("cpu", "", &[("read", "cat <&7")])]);
    let pinset = project.command("verify");
    let mut shell = project.isolated("sh");
    shell.env("PINSET_CACHE_DIR", project.path("cache"));
    shell.args(["-c", "exec \"$@\" 7<secret", "sh"]);
    let output = shell.arg(pinset.get_program()).args(pinset.get_args());
    let answer = Answer::from(output.output().unwrap());
    assert_eq!(ends(&answer, 1), ["exited with 2"]);
}

#[test]
#[ignore = "needs bubblewrap"]
fn memory_counts_wherever_it_is_held_and_counts_once() {
    let project = with_file("hold.c", HOLD);
    let gates = ["file", "thread", "mapped", "shared"].map(|mode| {
        let run = format!("cc -pthread -o hold hold.c; ./hold {mode}");
        gate(mode, "memory_mib = 64", &[("hold", &run)])
    });
    project.configure(&[&gates.concat()]);
    let too_much = "used too much memory";
    assert_eq!(
        ends(&project.run("verify"), 1),
        [too_much, too_much, "passed", "passed"]
    );
}

#[test]
#[ignore = "needs bubblewrap"]
fn disk_use_is_limited_and_a_full_cache_is_emptied() {
    let project = Project::new();
    let fill = |file: &str| format!("head -c 3M /dev/zero >{file}");
    let (a, b) = (fill("a"), fill("b"));
    let cached = fill("$PINSET_BUILD_CACHE/$(date +%N)");
    let scripts = [
        "head -c 9M /dev/zero >one".to_owned(),
        format!("{a}; {b}; sleep 30"),
        format!("{a}; mkdir d; {}; chmod 0 d", fill("d/b")),
        format!("{a}; exec 5<a; rm a; {b}; exec 6<b; rm b; sleep 30"),
        cached,
    ];
    let gates = scripts
        .iter()
        .enumerate()
        .map(|(name, run)| gate(&name.to_string(), "disk_mib = 50", &[("fill", run)]));
    project.configure(&[&gates.collect::<String>()]);
    let full = "used too much disk space";
    let run = |flags, code| {
        let answer = project.run(&format!("verify --build-disk-mib 5 {flags}"));
        ends(&answer, code)
    };
    assert_eq!(run("", 1), [full, full, full, full, "passed"]);
    assert_eq!(run("--gate 4 --fresh", 1), [full]);
    assert_eq!(run("--gate 4", 0), ["passed"]);
}

#[test]
#[ignore = "needs bubblewrap"]
fn a_socket_in_a_mount_cannot_be_reached_with_or_without_overlays() {
    let project = with_file("connect.c", CONNECT);
    project.write("models/deep/small", "weights");
    let (models, socket) = (project.path("models"), project.path("models/deep/s"));
    let listener = UnixListener::bind(&socket).unwrap();
    listener.set_nonblocking(true).unwrap();
    let reading = |name, mount: &std::path::Path| {
        let connect = format!("./connect {}", socket.display());
        let steps = [
            (
                "its own",
                "cc -o connect connect.c; ./connect /tmp/own listen",
            ),
            ("outside", &connect),
        ];
        gate(name, &format!("mounts = ['{}']", mount.display()), &steps)
    };
    project.configure(&[&reading("folder", &models), &reading("itself", &socket)]);

    // Stands in for a bubblewrap older than 0.11.
    let path = std::env::var("PATH").unwrap();
    let old = format!(
        "#!/bin/sh\ncase \"$*\" in *--ro-overlay*) exit 1;; esac\nPATH='{path}' exec bwrap \"$@\"\n"
    );
    project.write("old/bwrap", &old);
    std::fs::set_permissions(project.path("old/bwrap"), PermissionsExt::from_mode(0o755)).unwrap();
    for path in [&path, &format!("{}:{path}", project.path("old").display())] {
        let mut pinset = project.command("verify --allow-mount models --fresh");
        let answer = Answer::from(pinset.env("PATH", path).output().unwrap());
        assert_eq!(ends(&answer, 1), ["exited with 7"; 2]);
        assert!(answer.gates(1)[0]["steps"][0]["failure"].is_null());
    }
    assert_eq!(listener.accept().unwrap_err().kind(), ErrorKind::WouldBlock);
}
