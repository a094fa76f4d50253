//! Where a list's entries are fetched from, how deeply, and how its patches are applied.

use serde::{Deserialize, Serialize};
use url::Url;

use super::RepoName;

/// Any other would have git start a helper program.
const SCHEMES: [&str; 6] = ["https", "http", "ssh", "git+ssh", "git", "file"];

#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Location {
    /// Off the configured host, the last two parts of the URL. It is then only a label.
    pub repo: RepoName,
    /// Its URL, if it is not on the configured host.
    pub elsewhere: Option<String>,
}

impl Location {
    /// Reads a URL, `USER@HOST:PATH` or an absolute path. A repository on `host` is known by its
    /// name alone, so nothing else of its URL ever reaches git.
    pub fn parse(text: &str, host: &str) -> Option<Self> {
        let is_odd = |c: char| c.is_control() || c.is_whitespace() || "\\?#%".contains(c);
        if text.starts_with('-') || text.contains("::") || text.contains(is_odd) {
            return None;
        }
        let url = match text.split_once(':') {
            _ if text.starts_with('/') => Url::from_file_path(text).ok()?,
            Some((_, rest)) if rest.starts_with("//") => Url::parse(text).ok()?,
            Some((server, path)) if !server.contains('/') && !path.starts_with('-') => {
                Url::parse(&format!("ssh://{server}/{path}")).ok()?
            }
            _ => return None,
        };
        let server = url.host_str().unwrap_or("").to_ascii_lowercase();
        if !SCHEMES.contains(&url.scheme())
            || server.starts_with('-')
            || url.username().starts_with('-')
        {
            return None;
        }
        let path = url.path().trim_matches('/');
        let path = path
            .strip_suffix(".git")
            .unwrap_or(path)
            .trim_end_matches('/');
        let with_port = format!("{server}:{}", url.port().unwrap_or(0));
        let names = [
            host.to_owned(),
            format!("www.{host}"),
            format!("ssh.{host}"),
        ];
        let is_server = |name: &String| [&server, &with_port].contains(&&name.to_ascii_lowercase());
        if names.iter().any(is_server) {
            return Some(Self {
                repo: path.parse().ok()?,
                elsewhere: None,
            });
        }
        let label = |part: &str| {
            let part = part.replace(
                |c: char| !c.is_ascii_alphanumeric() && !"-_.".contains(c),
                "_",
            );
            format!("{:.100}", part.trim_start_matches('-'))
        };
        let mut parts = path.rsplit('/').chain([server.as_str(), "local"]);
        let mut next = || parts.find(|part| !part.is_empty()).map(label);
        let (name, owner) = (next()?, next()?);
        Some(Self {
            repo: format!("{owner}/{name}").parse().ok()?,
            elsewhere: Some(text.into()),
        })
    }

    /// The same for every spelling of one repository.
    pub fn key(&self) -> String {
        self.elsewhere
            .clone()
            .unwrap_or_else(|| self.repo.lowercase())
    }
}

impl std::fmt::Display for Location {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match &self.elsewhere {
            Some(url) => url.fmt(f),
            None => self.repo.fmt(f),
        }
    }
}

/// How a list limits the history that git-aggregator fetches. The least is the tightest.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Shallow {
    /// By a date or a ref.
    Otherwise,
    Depth(u32),
}

/// How git is told to apply a patch.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct PatchOptions {
    /// It is for `git am`, and not for `git apply`.
    pub is_mail: bool,
    pub three_way: bool,
    /// `git apply` is told to change the index too.
    pub stages: bool,
    pub keeps_cr: bool,
    /// Those that `git apply` takes as they are.
    pub flags: Vec<String>,
}
