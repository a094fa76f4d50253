//! What one step of a workflow, or one file that it runs, does with a script.

use serde_yaml_ng::Value;

use super::Call;

/// A passage that has one of these may well do without the file that follows.
const FILE_TESTS: [&str; 5] = ["[ -", "[ ! -", "test -", "hashFiles", "exists"];
/// A command that has one of these brings the file that it names.
const FETCHES: [&str; 5] = ["curl ", "wget ", "git show ", "git checkout ", ">"];
/// The next word is a folder in which commands then run.
const ENTERS: [&str; 5] = ["cd", "pushd", "-C", "--directory", "working-directory"];

#[derive(Clone, Default)]
pub struct Passage {
    /// Of the file that holds it. Empty for the nightly's own workflow.
    pub path: String,
    /// Without comments.
    pub text: String,
    /// It runs a workflow of another repository.
    pub is_elsewhere: bool,
    /// Only a shell's commands are understood well enough to say that a script is needed.
    is_shell: bool,
    /// The workflow goes on if it fails.
    is_tolerated: bool,
    /// A step's `if`.
    condition: String,
}

impl Passage {
    /// The steps of a workflow or a composite action, and the settings around them.
    pub fn of_workflow(path: &str, text: &str) -> Option<Vec<Self>> {
        let mut file: Value = serde_yaml_ng::from_str(text).ok()?;
        file.as_mapping_mut()?.remove("on");
        let jobs = file["jobs"]
            .as_mapping()
            .into_iter()
            .flat_map(|jobs| jobs.values());
        let whole = Self {
            path: path.into(),
            ..Self::default()
        };
        let mut passages = vec![whole.settings(&file)];
        for job in jobs.chain([&file["runs"]]).filter(|job| job["if"] != false) {
            passages.push(Self {
                is_elsewhere: job["uses"].as_str().is_some_and(|to| to.contains('@')),
                ..whole.settings(job)
            });
            let steps = job["steps"].as_sequence().into_iter().flatten();
            for step in steps.filter(|step| step["if"] != false) {
                let step_alone = Self {
                    // A later step can ask for the outcome of one that has an id.
                    is_tolerated: step["continue-on-error"] == true && step["id"].is_null(),
                    is_shell: step["continue-on-error"].is_null(),
                    condition: step["if"].as_str().unwrap_or_default().into(),
                    text: without_comments(step["run"].as_str().unwrap_or_default()),
                    ..whole.clone()
                };
                passages.extend([step_alone.settings(step), step_alone]);
            }
        }
        Some(passages)
    }

    /// All of a workflow, a job or a step that can name a file, other than its commands.
    fn settings(&self, table: &Value) -> Self {
        let keys = [
            "defaults",
            "working-directory",
            "env",
            "strategy",
            "inputs",
            "uses",
            "with",
        ];
        let set = keys.into_iter().filter(|key| !table[key].is_null());
        let lines = set.map(|key| {
            let value = serde_yaml_ng::to_string(&table[key]).unwrap_or_default();
            format!("{key} {value}")
        });
        Self {
            text: lines.collect(),
            is_shell: false,
            ..self.clone()
        }
    }

    /// The file at `path`, which this passage calls `name`.
    pub fn leads_to(&self, path: &str, text: &str, name: &str) -> Vec<Self> {
        let is_yaml = path.ends_with(".yml") || path.ends_with(".yaml");
        if let Some(steps) = is_yaml.then(|| Self::of_workflow(path, text)).flatten() {
            return steps;
        }
        // What stands between triple quotes is nearly always documentation.
        let code = text.split("\"\"\"").step_by(2).collect::<String>();
        vec![Self {
            path: path.into(),
            text: without_comments(if path.ends_with(".py") { &code } else { text }),
            is_shell: path.ends_with(".sh") && self.call_of(file_name(name)) == Call::Surely,
            ..Self::default()
        }]
    }

    pub fn call_of(&self, script: &str) -> Call {
        let module = script.rsplit_once('.').map_or(script, |(stem, _)| stem);
        let commands = self.commands().filter(|command| command.contains(module));
        let call = |command: &str| {
            let fallback = command.rsplit_once("||").map(|(_, last)| last.trim());
            let goes_on = |last: &str| {
                let only_says = matches!(last, "true" | ":") || last.starts_with("echo ");
                only_says && !self.text.contains("GITHUB_")
            };
            let names_it = |word: &str| {
                file_name(word) == script
                    || command.contains(" -m ") && word.rsplit('.').next() == Some(module)
            };
            if self.is_tolerated || fallback.is_some_and(goes_on) {
                Call::Tolerated
            } else if self.is_shell && words(command).any(names_it) && !self.may_lack(script) {
                Call::Surely
            } else {
                Call::Perhaps
            }
        };
        commands.map(call).max().unwrap_or(Call::Never)
    }

    /// Whether it looks for the script before it runs it, brings it, or survives its failure.
    fn may_lack(&self, script: &str) -> bool {
        let mut commands = self.commands().chain([self.condition.as_str()]);
        commands.any(|command| {
            let before_it = command.split_once(script).map_or("", |(before, _)| before);
            let tests = |test: &&str| {
                let operand = command.split_once(test).map_or("", |(_, rest)| rest);
                let operand = operand.split([']', '&', '|']).next().unwrap_or_default();
                operand.contains(script) || operand.contains('$') && self.assigns(script)
            };
            FILE_TESTS.iter().any(tests)
                || FETCHES.iter().any(|fetch| before_it.contains(fetch))
                || command.contains(script)
                    && (command.contains("|| true") || command.contains("|| echo"))
        })
    }

    fn assigns(&self, script: &str) -> bool {
        let mut words = self.text.split_whitespace();
        words.any(|word| {
            word.split_once('=')
                .is_some_and(|(_, value)| value.contains(script))
        })
    }

    /// Whether it runs files of `folder` whose names it works out as it goes.
    pub fn computes_names(&self, folder: &str) -> bool {
        let is_open = |name: &str| name.contains(['*', '?', '$']) && !name.starts_with("**");
        self.commands().any(|command| {
            let mut words = command
                .split_whitespace()
                .map(|word| word.trim_matches(['"', '\'']));
            let is_computed = |word: &str| {
                let inside = word
                    .split_once(&format!("{folder}/"))
                    .filter(|_| !folder.is_empty());
                inside.is_some_and(|(_, name)| is_open(name))
            };
            let loops = ["for ", "xargs ", "-exec "]
                .iter()
                .any(|word| command.contains(word));
            let copies = command.trim_start().starts_with("cp ");
            !copies
                && words.any(|word| {
                    is_computed(word) || loops && word.contains('*') && word.ends_with(".py")
                })
        })
    }

    pub fn runs_git_merge(&self) -> bool {
        self.commands().any(|command| {
            let mut after_git = words(command).skip_while(|word| *word != "git");
            after_git.any(|word| word == "merge")
        })
    }

    /// Where it may look for the files that it names.
    pub fn folders(&self) -> Vec<String> {
        let words: Vec<_> = words(&self.text).collect();
        let entered = words.windows(2).filter(|pair| ENTERS.contains(&pair[0]));
        let own = self.path.rsplit_once('/').map(|(folder, _)| folder);
        entered
            .map(|pair| pair[1])
            .chain(own)
            .map(String::from)
            .collect()
    }

    /// Without those that only print.
    fn commands(&self) -> impl Iterator<Item = &str> {
        self.text.split(['\n', ';']).filter(|command| {
            let prints = matches!(command.split_whitespace().next(), Some("echo" | "printf"));
            !prints || command.contains(['|', '&', '>', '`']) || command.contains("$(")
        })
    }
}

fn without_comments(text: &str) -> String {
    let code = text.lines().map(|line| {
        let is_outside_quotes = |&(at, _): &(usize, &str)| {
            let before = &line[..at];
            let quotes = ['"', '\''].map(|quote| before.matches(quote).count() % 2);
            quotes == [0, 0] && (before.is_empty() || before.ends_with([' ', '\t']))
        };
        let comment = line.match_indices('#').find(is_outside_quotes);
        comment.map_or(line, |(at, _)| &line[..at])
    });
    code.collect::<Vec<_>>().join("\n").replace("\\\n", " ")
}

pub fn words(text: &str) -> impl Iterator<Item = &str> {
    let words = text.split(|c: char| !c.is_alphanumeric() && !"._-/".contains(c));
    words.filter(|word| !word.is_empty())
}

pub fn file_name(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}
