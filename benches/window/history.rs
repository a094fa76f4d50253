//! A made-up project shaped like the one that pinset was written for: a few large files that
//! upstream and many pins all edit, five large pins, and a tail of small ones.

use std::collections::BTreeMap;
use std::fmt::Write as _;
use std::io::Write as _;
use std::process::Stdio;

use fastrand::Rng;

use crate::support::{Oid, Repo};

const FILES: usize = 400;
const HOT_FILES: usize = 24;
/// Each edit takes a function of its own, so nothing conflicts.
const FUNCTIONS_IN_HOT_FILE: usize = 700;
const FUNCTIONS_IN_OTHER_FILE: usize = 40;
const LARGE_PINS: usize = 5;
/// Upstream's commits between the pins' fork point and the first tag.
const LEAD: usize = 100;

/// What was added to which function of which file.
type Edits = BTreeMap<usize, BTreeMap<usize, String>>;

struct Generator {
    rng: Rng,
    unused: Vec<Vec<usize>>,
    stream: String,
    commits: usize,
}

/// Fills `repo` with `master`, the tags `b1` to `b{tags}`, and the branches `pin-1` and so on.
pub fn generate(repo: &Repo, pins: usize, tags: usize) -> Vec<Oid> {
    let mut rng = Rng::with_seed(1);
    let mut unused: Vec<Vec<_>> = (0..FILES)
        .map(|file| (0..functions(file)).collect())
        .collect();
    unused
        .iter_mut()
        .for_each(|functions| rng.shuffle(functions));
    let mut generator = Generator {
        rng,
        unused,
        stream: String::new(),
        commits: 0,
    };

    let mut upstream = Edits::new();
    generator.commit("master", None, &upstream, 0..FILES);
    for number in 1..=LEAD + tags {
        let touched = generator.edit(&mut upstream, 3, 2);
        generator.commit("master", None, &upstream, touched);
        if number > LEAD {
            writeln!(
                generator.stream,
                "reset refs/tags/b{}\nfrom :{}",
                number - LEAD,
                generator.commits
            )
            .unwrap();
        }
    }
    for pin in 1..=pins {
        let mut edits = Edits::new();
        let touched = if pin <= LARGE_PINS {
            generator.edit(&mut edits, 40, 40)
        } else {
            generator.edit(&mut edits, 3, 8)
        };
        generator.commit(&format!("pin-{pin}"), Some(1), &edits, touched);
    }

    let mut git = repo
        .git_command()
        .args(["fast-import", "--quiet"])
        .stdin(Stdio::piped())
        .spawn()
        .unwrap();
    git.stdin
        .take()
        .unwrap()
        .write_all(generator.stream.as_bytes())
        .unwrap();
    assert!(git.wait().unwrap().success());
    repo.git(&["repack", "-adfq"]);
    (1..=pins)
        .map(|pin| repo.rev(format!("pin-{pin}")))
        .collect()
}

fn functions(file: usize) -> usize {
    if file < HOT_FILES {
        FUNCTIONS_IN_HOT_FILE
    } else {
        FUNCTIONS_IN_OTHER_FILE
    }
}

impl Generator {
    /// Adds `lines` lines in each of `places`, half of them in hot files. Gives the files.
    fn edit(&mut self, edits: &mut Edits, places: usize, lines: usize) -> Vec<usize> {
        let place = |_| {
            let among = if self.rng.bool() { HOT_FILES } else { FILES };
            let file = self.rng.usize(..among);
            let function = self.unused[file].pop().unwrap();
            let text = (0..lines)
                .map(|line| format!("    total += apply(GGML_OP_{file}_{function}, {line});\n"));
            edits
                .entry(file)
                .or_default()
                .insert(function, text.collect());
            file
        };
        (0..places).map(place).collect()
    }

    fn commit(
        &mut self,
        branch: &str,
        from: Option<usize>,
        edits: &Edits,
        files: impl IntoIterator<Item = usize>,
    ) {
        self.commits += 1;
        let (mark, time) = (self.commits, 1_700_000_000 + self.commits * 60);
        let out = &mut self.stream;
        writeln!(out, "commit refs/heads/{branch}\nmark :{mark}\ncommitter Test <test@example.com> {time} +0000\ndata 0").unwrap();
        if let Some(from) = from {
            writeln!(out, "from :{from}").unwrap();
        }
        for file in files {
            let mut text = String::new();
            for function in 0..functions(file) {
                let added = edits
                    .get(&file)
                    .and_then(|edits| edits.get(&function))
                    .map_or("", String::as_str);
                writeln!(
                    text,
                    "static int step_{file}_{function}(const context & model) {{\n    int total = weight(model, {function});\n\
                     {added}    if (total < 0) {{\n        return fail(model, \"step {function} of part {file}\");\n    }}\n    return total;\n}}\n"
                )
                .unwrap();
            }
            writeln!(
                out,
                "M 100644 inline src/group{}/part{file}.cpp\ndata {}\n{text}",
                file % 8,
                text.len()
            )
            .unwrap();
        }
    }
}
