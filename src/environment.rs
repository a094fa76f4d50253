//! Which environment variables clap reads.

use std::ffi::OsStr;

use clap::Command;

/// An empty variable counts as unset, since Compose and systemd make many such.
pub fn without_blank_variables(command: Command) -> Command {
    without_variables(command, |name| {
        std::env::var(name).is_ok_and(|value| value.trim().is_empty())
    })
}

pub fn without_variables(command: Command, is_ignored: fn(&OsStr) -> bool) -> Command {
    command
        .mut_args(|arg| {
            if arg.get_env().is_some_and(is_ignored) {
                arg.env(None)
            } else {
                arg
            }
        })
        .mut_subcommands(|subcommand| without_variables(subcommand, is_ignored))
}
