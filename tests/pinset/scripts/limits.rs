//! Scripts that misbehave. Each stops by itself soon after the limit that should have stopped it.

use std::net::TcpListener;
use std::os::unix::fs::PermissionsExt;

use super::{Fork, TAKES_THE_PIN, shell_rule};
use crate::support::Run;

fn sim(fork: &Fork) -> Run {
    let run = fork.command("sim", &[fork.edits], &["--tags", "b2"]);
    assert_eq!(processes_in(fork), 0, "a process was left running");
    let scratch = std::fs::read_dir(fork.pinset.cache().join("scratch"));
    assert_eq!(scratch.unwrap().count(), 0, "a checkout was left behind");
    run
}

/// How many have their current folder in this fork's cache.
fn processes_in(fork: &Fork) -> usize {
    let processes = std::fs::read_dir("/proc").unwrap().flatten();
    let folders = processes.filter_map(|process| process.path().join("cwd").read_link().ok());
    folders
        .filter(|dir| dir.starts_with(fork.pinset.cache()))
        .count()
}

#[test]
fn a_script_that_hangs_is_stopped() {
    let fork = Fork::new(&format!(
        "{}resolver_timeout = '1s'",
        shell_rule("resolver")
    ));
    fork.put("resolver.sh", "trap '' TERM; sleep 100");
    sim(&fork)
        .expect(2)
        .says("resolver.sh was stopped after 1s")
        .says("resolver_timeout");
}

#[test]
fn a_script_that_floods_either_stream_is_stopped() {
    for redirection in ["", ">&2"] {
        let fork = Fork::with_script("resolver", &format!("yes | head -c 50000000 {redirection}"));
        sim(&fork)
            .expect(2)
            .says("resolver.sh printed more than 4 MiB");
    }
}

#[test]
fn a_script_that_forks_without_end_is_stopped() {
    let fork = Fork::with_script("resolver", "for _ in $(seq 150); do sleep 100 & done; wait");
    sim(&fork)
        .expect(2)
        .says("resolver.sh had more than 128 processes");
}

#[test]
fn a_script_that_fills_the_disk_is_stopped() {
    // The file is sparse, so it takes no room.
    let fork = Fork::with_script("resolver", "sleep 2; truncate -s 1100M big; sleep 100");
    sim(&fork)
        .expect(2)
        .says("resolver.sh wrote more than 1024 MiB");
}

#[test]
fn what_a_script_leaves_running_or_unreadable_goes_with_it() {
    let leave = "setsid sleep 100 &\nmkdir -m 300 closed; touch closed/file; true";
    let fork = Fork::with_script("resolver", &format!("{TAKES_THE_PIN}\n{leave}"));
    sim(&fork).expect(0);
}

#[test]
#[ignore = "needs Python"]
fn a_script_that_takes_too_much_memory_is_refused_it() {
    let fork = Fork::new("");
    // The pages are never touched, so they take no room.
    fork.put("additive_merge.py", "bytes(3 << 30)\n");
    sim(&fork)
        .expect(1)
        .says("additive_merge.py crashed: MemoryError");
}

#[test]
fn a_script_reaches_no_network_no_secret_and_no_file_outside_its_checkout() {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    listener.set_nonblocking(true).unwrap();
    let outside = tempfile::tempdir().unwrap();
    let secret = outside.path().join("secret");
    std::fs::write(&secret, "made up").unwrap();
    let mode = || secret.metadata().unwrap().permissions().mode();
    let mode_before = mode();

    let mut fork = Fork::with_script("resolver", "");
    fork.lab.pinset = fork.pinset.clone().env("GH_TOKEN", "made up");
    let attempts = format!(
        r#"did() {{ echo "$1" >>done; }}
        did nothing
        timeout 5 git ls-remote git://{address}/none
        test -n "$GH_TOKEN" && did token
        cat {secret} && did read
        ln -s {secret} link; cat link && did read-through-link
        ln {secret} hard && did hard-link
        echo >{secret}.new && did write
        echo >>"$0" && did write-script
        echo >{clone}/.git/objects/planted && did write-clone
        echo >../../objects/planted && did write-objects
        cat /proc/$PPID/environ && did read-parent
        kill -0 $PPID && did signal
        chmod 777 {secret}
        git add done"#,
        address = listener.local_addr().unwrap(),
        secret = secret.display(),
        clone = fork.repo.dir(),
    );
    fork.put("resolver.sh", &format!("{TAKES_THE_PIN}\n{attempts}"));
    fork.command("mix", &[fork.edits], &["--tags", "b2", "--ref", "mixed"])
        .expect(0);

    assert_eq!(fork.repo.read("mixed", "done").unwrap(), "nothing\n");
    assert!(listener.accept().is_err(), "the script connected");
    assert_eq!(mode(), mode_before);
}
