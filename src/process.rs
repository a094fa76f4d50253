//! Finding a program, ending it along with all that it started, and waiting on another thread.

use std::path::PathBuf;
use std::process::Stdio;

use tokio::process::{Child, Command};

use crate::error::{Error, IoContext, Result};

/// For the threads of `on_own_thread`, on which the engine runs.
const STACK_BYTES: usize = 16 << 20;

/// Where `PATH` finds a program. Its relative folders don't count: they could lead into a checkout.
pub fn find_program(name: &str) -> Option<PathBuf> {
    let mut found = which::which_all_global(name).ok()?;
    found.find(|path| path.is_absolute())
}

/// A process group led by a shell that kills it once a pipe from this process closes.
///
/// The kernel closes that pipe even after `kill -9`. A parent-death signal would not do: it reaches
/// no grandchild, and it fires when the thread that started the child ends.
pub struct Group {
    _leader: Option<Child>,
}

impl Group {
    #[cfg(unix)]
    pub fn around(command: &mut Command) -> Result<Self> {
        let leader = Command::new("/bin/sh")
            .args(["-c", "read -r line; kill -s KILL 0"])
            .env_clear()
            .process_group(0)
            .stdin(Stdio::piped())
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .spawn()
            .doing("start /bin/sh")?;
        let id = leader
            .id()
            .ok_or_else(|| Error::bug("a new process has no id"))?;
        command.process_group(id.cast_signed());
        Ok(Self {
            _leader: Some(leader),
        })
    }

    #[cfg(not(unix))]
    pub fn around(_: &mut Command) -> Result<Self> {
        Ok(Self { _leader: None })
    }
}

/// Where no thread can be had, `spawn_blocking` panics, or waits for ever.
pub async fn on_own_thread<T: Send + 'static>(
    work: impl FnOnce() -> T + Send + 'static,
) -> Result<T> {
    let (sender, answer) = tokio::sync::oneshot::channel();
    let work: Box<dyn FnOnce() + Send> = Box::new(move || drop(sender.send(work())));
    let thread = std::thread::Builder::new().stack_size(STACK_BYTES);
    thread.spawn(work).doing("start a thread")?;
    answer.await.map_err(Error::bug)
}
