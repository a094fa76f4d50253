//! Runs a child that cannot outlive its use.

use std::process::{Output, Stdio};
use std::time::Duration;

use tokio::process::Command;

use super::watch::{Limit, Watch};
use crate::error::{Error, ErrorKind, IoContext, Result};
use crate::process::{Group, on_own_thread};

/// Gives `stdin` to `command` and collects its output, whatever its exit status.
///
/// The child and all that it starts are killed when this returns or is dropped, and when this
/// process dies, however it dies.
pub async fn run_child(
    mut command: Command,
    stdin: Vec<u8>,
    time: Duration,
    max_output: usize,
) -> Result<Output> {
    let _group = Group::around(&mut command)?;
    let child = command
        .as_std_mut()
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .doing("start a child process")?;
    let watch = move || Watch::only(time, max_output).run(child, stdin, || Ok(None));
    let watched = on_own_thread(watch).await??;
    match watched.end {
        Ok(status) => Ok(Output {
            status,
            stdout: watched.stdout,
            stderr: watched.stderr,
        }),
        Err(Limit::Time) => Err(Error::new(
            ErrorKind::TimedOut,
            format!(
                "the work was stopped after {}",
                humantime::format_duration(time)
            ),
            "run it again; if it is always this slow, raise the time limit",
        )),
        Err(_) => Err(Error::trouble(
            format!("a child process wrote more than {max_output} bytes and was stopped"),
            "run the same command in a terminal to see why it says so much",
        )),
    }
}
