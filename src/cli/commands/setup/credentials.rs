//! The files that a registration leaves, readable only by their owner.

use std::fs::{DirBuilder, File, OpenOptions, TryLockError};
use std::io::Write;
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt};
use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use crate::error::{Error, IoContext, Result};
use crate::github::{Api, AppId};
use crate::server::REQUIRED_CHECK;

const KEY: &str = "private-key.pem";
pub const SECRET: &str = "webhook-secret";
/// For systemd and Compose, which hand over the two secrets in their own way.
const SETTINGS: &str = "settings";
pub const SHELL: &str = "env.sh";
/// Requires the check, from this App.
pub const RULESET: &str = "ruleset.json";
const RULESET_FOR_ANY_APP: &str = include_str!("../../../../deploy/ruleset.json");

pub struct Folder {
    dir: PathBuf,
    /// Keeps a second `setup` out for as long as this one runs.
    _lock: File,
}

pub struct Credentials<'a> {
    pub id: AppId,
    pub key: &'a str,
    pub webhook_secret: &'a str,
    pub public_url: &'a str,
    pub api: &'a Api,
}

impl Folder {
    /// Makes sure that credentials can be saved in `dir` without replacing any.
    pub fn prepare(dir: &Path) -> Result<Self> {
        let dir = std::path::absolute(dir).doing("find the folder that --dir names")?;
        let shown = dir.display();
        DirBuilder::new()
            .recursive(true)
            .mode(0o700)
            .create(&dir)
            .and_then(|()| tempfile::tempfile_in(&dir))
            .doing(format_args!("write in {shown}"))?;
        let lock = File::open(&dir).doing(format_args!("open {shown}"))?;
        lock.try_lock().map_err(|error| match error {
            TryLockError::WouldBlock => Error::input(
                format!("another `pinset setup` is about to save an App in {shown}"),
                "finish or stop that one, or give another folder with --dir",
            ),
            TryLockError::Error(error) => Error::io(format_args!("lock {shown}"), &error),
        })?;
        let is_taken = |name: &&str| dir.join(name).symlink_metadata().is_ok();
        if let Some(name) = [KEY, SECRET, SETTINGS, SHELL, RULESET]
            .into_iter()
            .find(is_taken)
        {
            return Err(Error::input(
                format!("{shown} already holds {name}"),
                "to register another App, give an empty folder with --dir",
            ));
        }
        Ok(Self { dir, _lock: lock })
    }

    /// A new folder inside this one, for when something else has taken a file's place.
    pub fn spare(&self, id: AppId) -> Result<Self> {
        Self::prepare(&self.dir.join(format!("app-{id}")))
    }

    /// A file's path, quoted for a shell.
    pub fn quoted(&self, name: &str) -> String {
        quote(&self.dir.join(name).to_string_lossy())
    }

    pub fn save(&self, app: &Credentials) -> Result<()> {
        self.write(KEY, app.key)?;
        self.write(SECRET, app.webhook_secret)?;
        let web_root = app.api.web_root();
        let settings = [
            ("PINSET_APP_ID", &*app.id.to_string()),
            ("PINSET_PUBLIC_URL", app.public_url),
            (
                "PINSET_GITHUB_API",
                app.api.root.as_str().trim_end_matches('/'),
            ),
            ("PINSET_GITHUB_GIT", web_root.as_str().trim_end_matches('/')),
        ]
        .map(|(name, value)| format!("{name}={}\n", quote(value)))
        .concat();
        self.write(SETTINGS, &settings)?;
        let [settings, key, secret] = [SETTINGS, KEY, SECRET].map(|name| self.quoted(name));
        let script = format!(
            "set -a\n. {settings}\nPINSET_PRIVATE_KEY_FILE={key}\n\
             PINSET_WEBHOOK_SECRET_FILE={secret}\nset +a\n"
        );
        self.write(SHELL, &script)?;
        let mut ruleset: Value = serde_json::from_str(RULESET_FOR_ANY_APP).map_err(Error::bug)?;
        // Requiring `pinset verify` before any machine takes builds would block every change.
        ruleset["rules"][0]["parameters"]["required_status_checks"] =
            json!([{ "context": REQUIRED_CHECK, "integration_id": app.id }]);
        self.write(RULESET, &format!("{ruleset:#}\n"))
    }

    fn write(&self, name: &str, content: &str) -> Result<()> {
        let path = self.dir.join(name);
        OpenOptions::new()
            .write(true)
            .create_new(true)
            .mode(0o600)
            .open(&path)
            .and_then(|mut file| {
                file.write_all(content.as_bytes())
                    .and_then(|()| file.sync_all())
            })
            .doing(format_args!("write {}", path.display()))
    }
}

fn quote(text: &str) -> String {
    // Only a NUL cannot be quoted, and neither a path nor a URL holds one.
    shlex::try_quote(text).unwrap_or_default().into_owned()
}
