//! What ships beside the binary: completions, schemas and the command reference.

mod deployment;

use std::path::Path;
use std::process::Command;

use serde_json::Value;

use crate::support::{FORK, Fixture, node_modules};

/// What a successful run prints, whatever this machine's terminal and variables.
fn pinset(args: &[&str]) -> String {
    let mut command = Command::new(env!("CARGO_BIN_EXE_pinset"));
    let output = command.args(args).env_clear().env("COLUMNS", "100");
    let output = output.output().unwrap();
    assert!(output.status.success(), "{args:?}: {output:?}");
    String::from_utf8(output.stdout).unwrap()
}

fn assert_current(path: &str, generated: &str) {
    let file = Path::new(env!("CARGO_MANIFEST_DIR")).join(path);
    if std::env::var_os("PINSET_UPDATE_DOCS").is_some() {
        std::fs::write(&file, generated).unwrap();
    }
    assert!(
        std::fs::read_to_string(&file).unwrap() == generated,
        "{path} is out of date; run: PINSET_UPDATE_DOCS=1 cargo test --test pinset packaging"
    );
}

fn commands() -> Vec<String> {
    let help = pinset(&["--help"]);
    let listed = help.lines().take_while(|line| *line != "Options:");
    let names = listed.filter_map(|line| {
        let name = line.strip_prefix("  ")?.split(' ').next()?;
        (!name.is_empty()).then(|| name.to_owned())
    });
    names.collect()
}

#[test]
fn the_command_reference_is_current() {
    let fenced = |args: &[&str]| {
        let help = pinset(args);
        let lines: Vec<_> = help.lines().map(str::trim_end).collect();
        format!("```text\n{}\n```\n", lines.join("\n"))
    };
    let mut page = format!(
        "# Commands\n\n\
         This page is generated from `pinset --help`. To rewrite it, and the JSON Schemas in\n\
         [schema/](schema), run `PINSET_UPDATE_DOCS=1 cargo test --test pinset packaging`.\n\n\
         Results go to standard output; progress and logs go to standard error.\n\n{}",
        fenced(&["--help"])
    );
    for name in commands() {
        page += &format!("\n## pinset {name}\n\n{}", fenced(&[&name, "--help"]));
    }
    assert_current("docs/commands.md", &page);
}

#[test]
fn help_lists_every_command_and_each_begins_with_an_example_that_parses() {
    let commands = commands();
    assert_eq!(commands[..3], ["status", "sim", "fix"]);
    let script = pinset(&["completions", "fish"]);
    let offered = script.lines().filter(|line| line.contains("needs_command"));
    for name in offered.filter_map(|line| line.split_once(" -a \"")?.1.split('"').next()) {
        assert!(
            name == "help" || commands.iter().any(|listed| listed == name),
            "{name}"
        );
    }
    for name in commands.iter().filter(|name| *name != "flags") {
        let help = pinset(&[name, "--help"]);
        let example = help
            .lines()
            .skip_while(|line| *line != "Example:")
            .nth(1)
            .expect(name);
        let words = shlex::split(example).unwrap();
        let words: Vec<_> = words[1..]
            .iter()
            .map(String::as_str)
            .chain(["--help"])
            .collect();
        assert_eq!(pinset(&words), help);
    }
}

#[test]
fn the_schemas_are_current() {
    for (name, key) in [("config", "base"), ("report", "tags")] {
        let text = pinset(&["schema", name]);
        let schema: Value = serde_json::from_str(&text).unwrap();
        assert!(schema["properties"][key].is_object(), "{name} lacks {key}");
        assert_current(&format!("docs/schema/{name}.json"), &text);
    }
}

#[test]
fn completions_offer_each_command_that_help_lists_and_no_other() {
    let commands = commands();
    assert!(commands.contains(&"merge-driver".to_owned()));
    for shell in ["bash", "zsh", "fish", "powershell", "elvish"] {
        let script = pinset(&["completions", shell]);
        assert!(commands.iter().all(|name| script.contains(name)), "{shell}");
    }
    let ask =
        "COMP_WORDS=(pinset co); COMP_CWORD=1; _pinset pinset co pinset; echo ${COMPREPLY[@]}";
    let script = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&script, pinset(&["completions", "bash"]) + ask).unwrap();
    let output = Command::new("bash").arg(script.path()).output().unwrap();
    assert_eq!(
        String::from_utf8_lossy(&output.stdout),
        "compare completions\n"
    );
}

fn conforms(schema: &str, document: &Value) -> bool {
    let script = "const [schema, document] = JSON.parse(fs.readFileSync(0));
        const ajv = new (require('ajv'))({validateFormats: false, allowUnionTypes: true});
        console.log(ajv.validate(schema, document)); console.error(ajv.errorsText())";
    let input = tempfile::NamedTempFile::new().unwrap();
    let schema = pinset(&["schema", schema]);
    std::fs::write(&input, format!("[{schema}, {document}]")).unwrap();
    let mut node = Command::new("node");
    node.args(["-e", script]).env("NODE_PATH", node_modules());
    let output = node.stdin(input.reopen().unwrap()).output().unwrap();
    eprintln!("{}", String::from_utf8_lossy(&output.stderr));
    assert!(output.status.success());
    output.stdout == b"true\n"
}

#[test]
#[ignore = "needs npm packages"]
fn the_schemas_describe_a_real_report_and_the_preset() {
    let world = Fixture::new();
    let pull = world.propose("edit", &[&world.beta, &world.clashing, &world.beta]);
    let number = pull.number.to_string();
    let args = ["sim", "--repo", FORK, "--pr", &number, "--format", "json"];
    let mut report = world.github.pinset().run(&args).expect(1).json();
    assert!(conforms("report", &report));
    report["tags"][0]["pins"][0]["merge"] = "unheard-of".into();
    assert!(!conforms("report", &report));

    let preset = include_str!("../../../presets/llama.cpp.toml");
    let mut config: Value = toml::from_str(preset).unwrap();
    assert!(conforms("config", &config));
    config["base"]["min_agee"] = "6h".into();
    assert!(!conforms("config", &config));
}
