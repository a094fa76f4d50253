//! The `[nightly]` table: when it runs, and which of the fork's own scripts decide.

use std::borrow::Cow;
use std::time::Duration;

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::de::Error;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::checked;
use crate::model::{Cron, TimeZone};

/// In a command, the folder that holds the regular files beside the pin file.
pub const SCRIPTS_FOLDER: &str = "{scripts}";

const EXAMPLE: &str = r#"["python3", "{scripts}/check.py"]"#;

/// The `[nightly]` table: when the nightly starts, and what it runs besides git.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[schemars(rename = "Nightly")]
pub struct NightlyRules {
    /// Settles a conflicted merge. A command is given no further arguments.
    pub resolver: NightlyRule,
    /// Checks that each pin's work is in the final tree. A command is also given
    /// `--root . --base TAG --prs-json JSON --report FILE`.
    pub contract: NightlyRule,
    /// Finds mistakes that merged cleanly. A command is also given `--root .`.
    pub merge_checks: NightlyRule,
    /// Further commands that must exit with 0 on the final tree. `{tag}` is the base tag.
    pub extra_checks: Vec<ScriptCommand>,
    /// How long the resolver may take for one merge.
    #[serde(with = "checked::duration")]
    #[schemars(with = "String")]
    pub resolver_timeout: Duration,
    /// How long one check may take on one tag.
    #[serde(with = "checked::duration")]
    #[schemars(with = "String")]
    pub check_timeout: Duration,
    /// Globs of further files of the nightly that pinset does not run. An edit to one is reported,
    /// as is an edit to any workflow that names the pin file.
    #[serde(deserialize_with = "checked::globs")]
    pub modelled: Vec<String>,
    /// When the nightly starts, as five fields of cron. By default, its workflow's schedule.
    pub schedule: Option<Cron>,
    /// The time zone of `schedule`. By default, UTC.
    pub timezone: Option<TimeZone>,
    /// The nightly's file in `.github/workflows`. By default, the scheduled one that looks like it.
    pub workflow: Option<String>,
    /// Compare each night's release with the prediction, and alert when they differ.
    pub score: bool,
    /// How long after its start a nightly may take to publish.
    #[serde(with = "checked::duration")]
    #[schemars(with = "String")]
    pub release_within: Duration,
}

impl Default for NightlyRules {
    fn default() -> Self {
        Self {
            resolver: NightlyRule::BuiltIn,
            contract: NightlyRule::BuiltIn,
            merge_checks: NightlyRule::BuiltIn,
            extra_checks: Vec::new(),
            resolver_timeout: Duration::from_secs(30),
            check_timeout: Duration::from_secs(120),
            modelled: Vec::new(),
            schedule: None,
            timezone: None,
            workflow: None,
            score: true,
            release_within: Duration::from_secs(12 * 3600),
        }
    }
}

impl NightlyRules {
    /// The three rules, each with its key.
    pub fn rules(&self) -> [(&'static str, &NightlyRule); 3] {
        [
            ("resolver", &self.resolver),
            ("contract", &self.contract),
            ("merge_checks", &self.merge_checks),
        ]
    }

    /// In the order of `rules`.
    pub fn rules_mut(&mut self) -> [&mut NightlyRule; 3] {
        [
            &mut self.resolver,
            &mut self.contract,
            &mut self.merge_checks,
        ]
    }

    pub fn commands(&self) -> impl Iterator<Item = &ScriptCommand> {
        let rules = self.rules().into_iter();
        rules
            .filter_map(|(_, rule)| rule.command())
            .chain(&self.extra_checks)
    }
}

/// Who decides one of the nightly's rules.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum NightlyRule {
    BuiltIn,
    /// The nightly has no such rule.
    Off,
    Command(ScriptCommand),
    /// The command if the fork has its script, and otherwise the built-in rule.
    IfPresent(ScriptCommand),
}

impl NightlyRule {
    pub fn command(&self) -> Option<&ScriptCommand> {
        match self {
            Self::Command(command) | Self::IfPresent(command) => Some(command),
            Self::BuiltIn | Self::Off => None,
        }
    }
}

#[derive(Serialize, Deserialize)]
#[serde(untagged, deny_unknown_fields)]
enum WrittenRule {
    Word(String),
    Command(ScriptCommand),
    IfPresent { if_present: ScriptCommand },
}

impl Serialize for NightlyRule {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let written = match self.clone() {
            Self::BuiltIn => WrittenRule::Word("built-in".into()),
            Self::Off => WrittenRule::Word("none".into()),
            Self::Command(command) => WrittenRule::Command(command),
            Self::IfPresent(if_present) => WrittenRule::IfPresent { if_present },
        };
        written.serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for NightlyRule {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        match WrittenRule::deserialize(deserializer) {
            Ok(WrittenRule::Word(word)) if word == "built-in" => Ok(Self::BuiltIn),
            Ok(WrittenRule::Word(word)) if word == "none" => Ok(Self::Off),
            Ok(WrittenRule::Command(command)) => Ok(Self::Command(command)),
            Ok(WrittenRule::IfPresent { if_present }) => Ok(Self::IfPresent(if_present)),
            _ => Err(D::Error::custom(format!(
                "this is neither a command nor a known word; \
                 write \"built-in\", \"none\" or a list like {EXAMPLE}"
            ))),
        }
    }
}

impl JsonSchema for NightlyRule {
    fn schema_name() -> Cow<'static, str> {
        "NightlyRule".into()
    }

    fn json_schema(generator: &mut SchemaGenerator) -> Schema {
        let command = generator.subschema_for::<ScriptCommand>();
        json_schema!({
            "anyOf": [
                { "enum": ["built-in", "none"] },
                command,
                {
                    "description": "The command if the fork has its script, else the built-in rule.",
                    "type": "object",
                    "properties": { "if_present": command },
                    "required": ["if_present"],
                    "additionalProperties": false,
                },
            ],
        })
    }
}

/// A program and its arguments. `{scripts}` holds the regular files beside the pin file.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(try_from = "Vec<String>")]
pub struct ScriptCommand(Vec<String>);

impl TryFrom<Vec<String>> for ScriptCommand {
    type Error = String;

    fn try_from(words: Vec<String>) -> Result<Self, String> {
        let has_program = words.first().is_some_and(|program| !program.is_empty());
        if has_program && !words.iter().any(|word| word.contains('\0')) {
            Ok(Self(words))
        } else {
            Err(format!("this is no command; write a list like {EXAMPLE}"))
        }
    }
}

impl ScriptCommand {
    pub fn program(&self) -> &str {
        self.0.first().map_or("", String::as_str)
    }

    pub fn arguments(&self) -> &[String] {
        self.0.get(1..).unwrap_or_default()
    }

    /// The files of `{scripts}` that it names.
    pub fn scripts(&self) -> impl Iterator<Item = &str> {
        self.0
            .iter()
            .filter_map(|word| word.strip_prefix(SCRIPTS_FOLDER)?.strip_prefix('/'))
    }

    /// What reports call it.
    pub fn name(&self) -> &str {
        self.scripts().next().unwrap_or(self.program())
    }
}
