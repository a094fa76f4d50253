//! The real git-aggregator, pointed at the stand-in GitHub.

use std::path::Path;
use std::process::Command;

use super::GitHub;

/// Builds the lists of `file` under `folder`. It stops at the first list that fails.
pub fn gitaggregate(github: &GitHub, file: &Path, folder: &Path) -> Command {
    let program = std::env::var_os("PINSET_TEST_GITAGGREGATE");
    let mut command = Command::new(program.expect("set PINSET_TEST_GITAGGREGATE, as .ci/run does"));
    let settings = format!(
        "[user]\nname = Test\nemail = test@example.com\n[url \"{}/\"]\n\
         insteadOf = https://github.com/\ninsteadOf = git@github.com:\n",
        github.site()
    );
    std::fs::write(folder.join(".gitconfig"), settings).unwrap();
    command
        .env_clear()
        .env("PATH", std::env::var_os("PATH").unwrap())
        .env("HOME", folder)
        .env("GIT_CONFIG_NOSYSTEM", "1")
        .env("GIT_TERMINAL_PROMPT", "0")
        .current_dir(folder)
        .args(["--expand-env", "--config"])
        .arg(file);
    command
}
