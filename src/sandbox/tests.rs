//! The jail binds the process that enters it, so these tests enter it from inside the crate.

use std::fs::{self, File, Permissions};
use std::io::{BufRead, BufReader};
use std::net::{TcpListener, TcpStream, UdpSocket};
use std::os::unix::fs::PermissionsExt;
use std::os::unix::net::{UnixListener, UnixStream};
use std::path::Path;
use std::process::{Command, Output, Stdio};
use std::time::{Duration, Instant, SystemTime};

use super::{EngineSandbox, check_simulation, engine, run_child};
use crate::error::ErrorKind;

fn sandbox_in(root: &Path) -> EngineSandbox {
    for folder in ["mirror", "scratch"] {
        fs::create_dir_all(root.join(folder)).unwrap();
    }
    EngineSandbox {
        read: vec![root.join("mirror")],
        write: vec![root.join("scratch")],
        memory_bytes: 128 << 20,
        cpu_time: Duration::from_secs(1),
    }
}

fn confined<T: Send>(sandbox: &EngineSandbox, work: impl FnOnce() -> T + Send) -> T {
    let enter = || {
        engine::confine_thread(sandbox).unwrap();
        work()
    };
    std::thread::scope(|scope| scope.spawn(enter).join().unwrap())
}

fn shell(folder: &Path, script: &str) -> Output {
    let mut command = Command::new("/bin/sh");
    command
        .args(["-ec", script])
        .current_dir(folder)
        .env_clear();
    command.env("PATH", std::env::var_os("PATH").unwrap());
    command.envs([("GIT_CONFIG_NOSYSTEM", "1"), ("GIT_ATTR_NOSYSTEM", "1")]);
    command.output().unwrap()
}

fn succeeds(folder: &Path, script: &str) -> String {
    let output = shell(folder, script);
    assert!(output.status.success(), "{output:?}");
    String::from_utf8(output.stdout).unwrap()
}

#[test]
fn no_kind_of_socket_reaches_a_listener() {
    check_simulation().unwrap();
    let root = tempfile::tempdir().unwrap();
    let sandbox = sandbox_in(root.path());
    let tcp = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = tcp.local_addr().unwrap();
    let named = root.path().join("scratch/socket");
    let _unix = UnixListener::bind(&named).unwrap();
    let reach = || {
        [
            TcpStream::connect(address).is_ok(),
            UdpSocket::bind("127.0.0.1:0").is_ok(),
            UnixStream::connect(&named).is_ok(),
        ]
    };
    assert_eq!(reach(), [true; 3]);
    assert_eq!(confined(&sandbox, reach), [false; 3]);
}

#[test]
fn nothing_outside_is_read_and_the_mirror_does_not_change() {
    let root = tempfile::tempdir().unwrap();
    let sandbox = sandbox_in(root.path());
    let (pack, secret) = (root.path().join("mirror/pack"), root.path().join("secret"));
    fs::write(&pack, "objects").unwrap();
    fs::write(&secret, "key").unwrap();
    let before = fs::metadata(&pack).unwrap();
    confined(&sandbox, || {
        assert_eq!(fs::read(&pack).unwrap(), b"objects");
        fs::write(root.path().join("scratch/note"), "mine").unwrap();
        assert!(fs::read(&secret).is_err());
        assert!(fs::read_dir(root.path()).is_err());
        assert!(fs::write(&pack, "changed").is_err());
        assert!(fs::write(root.path().join("mirror/new"), "").is_err());
        assert!(fs::remove_file(&pack).is_err());
        assert!(fs::hard_link(&pack, root.path().join("scratch/link")).is_err());
        assert!(std::os::unix::fs::chown(&pack, None, None).is_err());
        let open = File::open(&pack).unwrap();
        assert!(open.set_modified(SystemTime::UNIX_EPOCH).is_err());
        open.set_permissions(Permissions::from_mode(0o777)).unwrap();
        fs::set_permissions(&pack, Permissions::from_mode(0o777)).unwrap();
    });
    let after = fs::metadata(&pack).unwrap();
    assert_eq!(after.permissions(), before.permissions());
    assert_eq!(after.modified().unwrap(), before.modified().unwrap());
    assert_eq!(fs::read(&pack).unwrap(), b"objects");
}

#[test]
fn a_process_outside_can_be_neither_read_nor_signalled() {
    let root = tempfile::tempdir().unwrap();
    let sandbox = sandbox_in(root.path());
    let mut outside = Command::new("cat").stdin(Stdio::piped()).spawn().unwrap();
    let id = outside.id();
    let reach = || {
        [
            format!("cat /proc/{id}/environ"),
            format!("kill -s CONT {id}"),
        ]
        .map(|script| shell(Path::new("/"), &script).status.success())
    };
    assert_eq!(reach(), [true; 2]);
    assert_eq!(confined(&sandbox, reach), [false; 2]);
    outside.wait().unwrap();
}

#[test]
fn git_and_libgit2_write_objects_beside_a_borrowed_mirror() {
    let root = tempfile::tempdir().unwrap();
    let sandbox = sandbox_in(root.path());
    let sides = succeeds(
        &root.path().join("mirror"),
        "git init -q -b main; git config user.name t; git config user.email t@example.com
         seq 20 >f; git add f; git commit -qm base; git branch other
         sed -i 1s/.*/first/ f; git commit -qam ours
         git checkout -q other; echo last >>f; git commit -qam theirs
         git repack -adq; git rev-parse main other",
    );
    let scratch = root.path().join("scratch");
    for level in [
        git2::ConfigLevel::System,
        git2::ConfigLevel::Global,
        git2::ConfigLevel::XDG,
    ] {
        // SAFETY: no other unit test uses libgit2.
        unsafe { git2::opts::set_search_path(level, "") }.unwrap();
    }
    confined(&sandbox, || {
        let script = format!(
            "git init -q --bare; echo ../../mirror/.git/objects >objects/info/alternates
             git merge-tree --write-tree {0} >/dev/null
             git show $(git merge-tree --write-tree {0}):f",
            sides.replace('\n', " "),
        );
        let merged = succeeds(&scratch, &script);
        assert!(merged.starts_with("first\n") && merged.ends_with("last\n"));

        let repository = git2::Repository::open_bare(&scratch).unwrap();
        let blob = repository.blob(b"new").unwrap();
        assert_eq!(repository.blob(b"new").unwrap(), blob);
        assert_eq!(
            succeeds(&scratch, &format!("git cat-file blob {blob}")),
            "new"
        );
    });
}

/// Runs the test `name` alone in a new process, in which this returns `None`.
fn in_own_process(name: &str) -> Option<Command> {
    const MARK: &str = "PINSET_TEST_IS_CHILD";
    std::env::var_os(MARK).is_none().then(|| {
        let mut command = Command::new(std::env::current_exe().unwrap());
        command.args(["--exact", &format!("sandbox::tests::{name}"), "--nocapture"]);
        command.env(MARK, "1");
        command
    })
}

#[test]
fn heap_and_time_are_limited_but_a_large_pack_maps() {
    if let Some(mut command) = in_own_process("heap_and_time_are_limited_but_a_large_pack_maps") {
        let root = tempfile::tempdir().unwrap();
        let output = command.current_dir(root.path()).output().unwrap();
        assert!(
            String::from_utf8_lossy(&output.stdout).contains("spinning"),
            "{output:?}"
        );
        assert_eq!(output.status.code(), None, "{output:?}");
        return;
    }
    const PACK: usize = 350 << 20;
    let sandbox = sandbox_in(Path::new("."));
    File::create("mirror/pack")
        .unwrap()
        .set_len(PACK as u64)
        .unwrap();
    engine::limit_resources(&sandbox).unwrap();
    engine::confine_thread(&sandbox).unwrap();
    let pack = File::open("mirror/pack").unwrap();
    let descriptor = std::os::fd::AsRawFd::as_raw_fd(&pack);
    // SAFETY: a new mapping, which is never read.
    let mapped = unsafe {
        libc::mmap(
            std::ptr::null_mut(),
            PACK,
            libc::PROT_READ,
            libc::MAP_PRIVATE,
            descriptor,
            0,
        )
    };
    assert_ne!(mapped, libc::MAP_FAILED);
    assert!(
        std::hint::black_box(&mut Vec::<u8>::new())
            .try_reserve(PACK)
            .is_err()
    );
    println!("spinning");
    let started = Instant::now();
    while started.elapsed() < Duration::from_secs(120) {}
}

fn sh(script: &str) -> tokio::process::Command {
    let mut command = tokio::process::Command::new("/bin/sh");
    command.args(["-c", script]);
    command
}

const LONG: Duration = Duration::from_secs(120);

#[tokio::test]
async fn a_child_is_fed_and_held_to_its_limits() {
    let input = vec![b'x'; 1 << 20];
    let output = run_child(sh("cat; exit 3"), input.clone(), LONG, 1 << 20)
        .await
        .unwrap();
    assert_eq!((output.status.code(), output.stdout), (Some(3), input));
    let flood = run_child(sh("yes"), Vec::new(), LONG, 1000)
        .await
        .unwrap_err();
    assert!(flood.cause.contains("more than 1000 bytes"));
    let slow = run_child(sh("sleep 120"), Vec::new(), Duration::from_millis(50), 1000).await;
    assert_eq!(slow.unwrap_err().kind, ErrorKind::TimedOut);
}

#[tokio::test]
async fn a_grandchild_dies_when_the_parent_is_killed() {
    let Some(mut command) = in_own_process("a_grandchild_dies_when_the_parent_is_killed") else {
        let script = "(echo started; sleep 60; echo survived) >pipe & wait";
        run_child(sh(script), Vec::new(), LONG, 1000).await.unwrap();
        return;
    };
    let root = tempfile::tempdir().unwrap();
    succeeds(root.path(), "mkfifo pipe");
    let mut parent = command
        .current_dir(root.path())
        .stdout(Stdio::null())
        .spawn()
        .unwrap();
    let mut said = BufReader::new(File::open(root.path().join("pipe")).unwrap()).lines();
    assert_eq!(said.next().unwrap().unwrap(), "started");
    parent.kill().unwrap();
    parent.wait().unwrap();
    assert!(said.next().is_none());
}
