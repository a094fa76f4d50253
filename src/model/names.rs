//! The names that every module shares. Each is checked when it is made, so it is safe in a git
//! argument, a URL or a path.

use std::borrow::Cow;
use std::fmt;
use std::hash::{Hash, Hasher};
use std::str::FromStr;

use schemars::{JsonSchema, Schema, SchemaGenerator};
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::error::Error;

/// What an error says of an id from a repository that pinset cannot work on.
pub const SHA_256: &str = "is a SHA-256 id";

fn in_serde_terms<E: serde::de::Error>(error: Error) -> E {
    E::custom(format!("{}; {}", error.cause, error.hint))
}

/// Stores a type as the text that its `Display` and `FromStr` agree on.
macro_rules! stored_as_text {
    ($name:ident) => {
        stored_as_text!($name, str::parse);
    };
    ($name:ident, $parse:path) => {
        impl Serialize for $name {
            fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                serializer.collect_str(self)
            }
        }

        impl<'de> Deserialize<'de> for $name {
            fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
                $parse(&String::deserialize(deserializer)?).map_err(in_serde_terms)
            }
        }

        shown_as_text!($name);
    };
}

macro_rules! shown_as_text {
    ($name:ident) => {
        impl JsonSchema for $name {
            fn schema_name() -> Cow<'static, str> {
                stringify!($name).into()
            }

            fn json_schema(generator: &mut SchemaGenerator) -> Schema {
                String::json_schema(generator)
            }
        }

        impl fmt::Debug for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                fmt::Display::fmt(self, f)
            }
        }
    };
}

macro_rules! object_id {
    ($name:ident, $kind:literal) => {
        #[doc = concat!("The full id of a git ", $kind, ".")]
        #[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub struct $name(pub [u8; 20]);

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                let mut digits = [0; 40];
                hex::encode_to_slice(self.0, &mut digits).map_err(|_| fmt::Error)?;
                f.pad(str::from_utf8(&digits).map_err(|_| fmt::Error)?)
            }
        }

        impl FromStr for $name {
            type Err = Error;

            fn from_str(text: &str) -> Result<Self, Error> {
                let mut bytes = [0; 20];
                match hex::decode_to_slice(text, &mut bytes) {
                    Ok(()) => Ok(Self(bytes)),
                    Err(_) if text.len() == 64 && hex::decode(text).is_ok() => Err(Error::input(
                        format!("{text} {SHA_256}"),
                        "pinset works only on repositories that use SHA-1",
                    )),
                    Err(_) => Err(Error::input(
                        format!("{text:?} is not a {} id", $kind),
                        "give all 40 hex digits",
                    )),
                }
            }
        }

        /// The cache hashes an id in nearly every question, so there it stays bytes.
        impl Serialize for $name {
            fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                if serializer.is_human_readable() {
                    serializer.collect_str(self)
                } else {
                    serializer.serialize_bytes(&self.0)
                }
            }
        }

        impl<'de> Deserialize<'de> for $name {
            fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
                if deserializer.is_human_readable() {
                    return String::deserialize(deserializer)?
                        .parse()
                        .map_err(in_serde_terms);
                }
                let bytes = <&[u8]>::deserialize(deserializer)?;
                bytes.try_into().map(Self).map_err(serde::de::Error::custom)
            }
        }

        shown_as_text!($name);
    };
}

object_id!(CommitId, "commit");
object_id!(TreeId, "tree");
object_id!(BlobId, "blob");

impl CommitId {
    pub fn short(&self) -> String {
        format!("{self:.7}")
    }
}

/// `OWNER/REPO`. Compared without case, as GitHub does, but shown as it was written.
#[derive(Clone)]
pub struct RepoName {
    owner: String,
    name: String,
}

impl RepoName {
    pub fn owner(&self) -> &str {
        &self.owner
    }

    pub fn name(&self) -> &str {
        &self.name
    }

    /// The one spelling to use in keys, refs and paths.
    pub fn lowercase(&self) -> String {
        self.to_string().to_ascii_lowercase()
    }
}

fn is_github_name(text: &str) -> bool {
    let allowed = |byte: u8| byte.is_ascii_alphanumeric() || b"-_.".contains(&byte);
    (1..=100).contains(&text.len()) && text != "." && text != ".." && text.bytes().all(allowed)
}

impl FromStr for RepoName {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        match text.split_once('/') {
            Some((owner, name))
                if is_github_name(owner) && is_github_name(name) && !owner.starts_with('-') =>
            {
                Ok(Self {
                    owner: owner.into(),
                    name: name.into(),
                })
            }
            _ => Err(Error::input(
                format!("{text:?} is not a repository name like OWNER/REPO"),
                "write it as OWNER/REPO",
            )),
        }
    }
}

impl fmt::Display for RepoName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.owner, self.name)
    }
}

impl PartialEq for RepoName {
    fn eq(&self, other: &Self) -> bool {
        self.owner.eq_ignore_ascii_case(&other.owner) && self.name.eq_ignore_ascii_case(&other.name)
    }
}

impl Eq for RepoName {}

impl Hash for RepoName {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.lowercase().hash(state);
    }
}

stored_as_text!(RepoName);

/// The number of a pull request within its repository.
#[derive(
    Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema,
)]
#[serde(transparent)]
pub struct PrNumber(pub u32);

impl PrNumber {
    /// The number in a squash's `… (#N)`.
    pub fn in_subject(subject: &str) -> Option<Self> {
        subject.rsplit_once("(#")?.1.split_once(')')?.0.parse().ok()
    }
}

impl fmt::Display for PrNumber {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

impl FromStr for PrNumber {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let digits = text.strip_prefix('#').unwrap_or(text);
        match digits.parse() {
            Ok(number) if number > 0 && !digits.starts_with('+') => Ok(Self(number)),
            _ => Err(Error::input(
                format!("{text:?} is not a pull request number"),
                "write it like 333 or #333",
            )),
        }
    }
}

/// A ref, a ref's short name or a commit's id, as git takes it from a remote.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct RefName(String);

impl RefName {
    pub fn as_str(&self) -> &str {
        &self.0
    }

    pub fn is_commit(&self) -> bool {
        self.0.parse::<CommitId>().is_ok()
    }

    /// Whether git could take it for the start of a commit's id.
    pub fn may_be_short_id(&self) -> bool {
        (4..40).contains(&self.0.len()) && self.0.bytes().all(|byte| byte.is_ascii_hexdigit())
    }

    /// A commit by its short id, and any ref as it is.
    pub fn abbreviated(&self) -> Self {
        self.0
            .parse()
            .map_or_else(|_| self.clone(), |commit: CommitId| Self(commit.short()))
    }

    /// The pull request whose head it is.
    pub fn pull(&self) -> Option<PrNumber> {
        let name = self.0.strip_prefix("refs/").unwrap_or(&self.0);
        name.strip_prefix("pull/")?
            .strip_suffix("/head")?
            .parse()
            .ok()
    }
}

impl FromStr for RefName {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let is_odd = |c: char| c.is_control() || c.is_whitespace() || "~^:?*[\\".contains(c);
        let is_part = |part: &str| !part.is_empty() && !part.starts_with('.');
        let is_valid = text.len() <= 255
            && !text.starts_with(['-', '+'])
            && !text.contains(is_odd)
            && !text.contains("..")
            && !text.contains("@{")
            && text != "@"
            && !text.ends_with('.')
            && text
                .split('/')
                .all(|part| is_part(part) && !part.ends_with(".lock"));
        is_valid.then(|| Self(text.into())).ok_or_else(|| {
            Error::input(
                format!("{} cannot be a ref", super::text::quoted(text)),
                "name a branch, a tag, refs/pull/NUMBER/head or a commit",
            )
        })
    }
}

impl fmt::Display for RefName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.0)
    }
}

stored_as_text!(RefName);

/// Where in its repository a pin comes from.
#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(untagged)]
pub enum PinSource {
    /// Every pin of a `pr-set.json` is one.
    Pull(PrNumber),
    /// A branch, a tag, any other ref, or a commit's short id.
    Ref(RefName),
}

impl PinSource {
    pub fn pull(&self) -> Option<PrNumber> {
        match self {
            Self::Pull(number) => Some(*number),
            Self::Ref(_) => None,
        }
    }
}

impl fmt::Display for PinSource {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Pull(number) => number.fmt(f),
            Self::Ref(name) => name.fmt(f),
        }
    }
}

/// `OWNER#NUMBER` or `OWNER:REF`: what people, the manifest and the report call a pin.
#[derive(Clone)]
pub struct PinName {
    pub owner: String,
    /// The repository without its owner, only where the name would otherwise fit two pins.
    pub repo: Option<String>,
    pub source: PinSource,
}

impl PinName {
    pub fn pull(&self) -> Option<PrNumber> {
        self.source.pull()
    }

    /// Without the repository, which is the only form that the manifest knows.
    pub fn short(&self) -> Self {
        Self {
            repo: None,
            ..self.clone()
        }
    }

    /// `place` is `OWNER` or `OWNER/REPO`.
    fn in_place(place: &str, source: PinSource) -> Option<Self> {
        let (owner, repo) = match place.split_once('/') {
            Some((owner, repo)) => (owner, Some(repo)),
            None => (place, None),
        };
        (is_github_name(owner) && repo.is_none_or(is_github_name)).then(|| Self {
            owner: owner.into(),
            repo: repo.map(Into::into),
            source,
        })
    }

    /// `parse` reads only a pull request's name.
    fn of_any_source(text: &str) -> Result<Self, Error> {
        let of_ref = text
            .split_once(':')
            .and_then(|(place, name)| Self::in_place(place, PinSource::Ref(name.parse().ok()?)));
        of_ref.map_or_else(|| text.parse(), Ok)
    }

    fn lowercase_place(&self) -> (String, Option<String>) {
        let repo = self.repo.as_deref().map(str::to_ascii_lowercase);
        (self.owner.to_ascii_lowercase(), repo)
    }
}

impl FromStr for PinName {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let name = text.split_once('#').and_then(|(place, number)| {
            Self::in_place(place, PinSource::Pull(number.parse().ok()?))
        });
        name.ok_or_else(|| {
            Error::input(
                format!("{text:?} is not a pin's name like OWNER#12"),
                "write it as OWNER#NUMBER",
            )
        })
    }
}

impl fmt::Display for PinName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.owner)?;
        if let Some(repo) = &self.repo {
            write!(f, "/{repo}")?;
        }
        match &self.source {
            PinSource::Pull(number) => write!(f, "#{number}"),
            PinSource::Ref(name) => write!(f, ":{name}"),
        }
    }
}

impl PartialEq for PinName {
    fn eq(&self, other: &Self) -> bool {
        self.source == other.source && self.lowercase_place() == other.lowercase_place()
    }
}

impl Eq for PinName {}

impl Hash for PinName {
    fn hash<H: Hasher>(&self, state: &mut H) {
        (self.lowercase_place(), &self.source).hash(state);
    }
}

stored_as_text!(PinName, PinName::of_any_source);

/// What a base is called: usually an upstream tag, else a branch or a commit.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct TagName(String);

impl TagName {
    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl FromStr for TagName {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let odd = |c: char| c.is_control() || c.is_whitespace() || ":?*[\\".contains(c);
        if !(1..=255).contains(&text.len()) || text.starts_with('-') || text.contains(odd) {
            return Err(Error::input(
                format!("{text:?} cannot be a tag"),
                "name a tag or a commit, or use aged, newest, window, tip or A..B",
            ));
        }
        Ok(Self(text.into()))
    }
}

impl fmt::Display for TagName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.0)
    }
}

stored_as_text!(TagName);
