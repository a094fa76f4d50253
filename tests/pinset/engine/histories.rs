//! Random histories, small and crowded so that the hard cases meet: renames, moved folders, modes,
//! links, attributes, binary files, stacks and several merge bases.

use std::collections::BTreeMap;

use fastrand::Rng;
use git2::{FileMode, Repository, Signature, Time, build::TreeUpdateBuilder};

use super::lab::Lab;
use crate::support::{Oid, Pinset, Repo};

const FOLDERS: [&str; 4] = ["", "x/", "y/", "x/z/"];
const ATTRIBUTES: [&str; 7] = [
    "* merge=union",
    "a binary",
    "b -merge",
    "* text=auto",
    "* text eol=crlf",
    "a conflict-marker-size=9",
    "* linguist-generated",
];

#[derive(Clone, Default)]
struct State {
    commit: Option<Oid>,
    files: BTreeMap<String, (FileMode, Vec<String>)>,
}

struct Writer {
    git: Repository,
    rng: Rng,
    clock: i64,
    /// One change in this many is something other than an edit of lines.
    odd_one_in: u32,
    /// Lengthens each line. Large files take another way through the engine than small ones.
    padding: String,
}

/// A clone with the tags `b1` and `b2`, and the pins to merge onto them.
pub fn generate(seed: u64) -> (Lab, Vec<Oid>) {
    let pinset = Pinset::new();
    let repo = Repo::init(&pinset.home().join("clone"), false);
    let mut rng = Rng::with_seed(seed);
    let mut writer = Writer {
        git: repo.open(),
        odd_one_in: rng.u32(2..8),
        padding: "_".repeat(if seed % 2 == 1 { 1800 } else { 0 }),
        rng,
        clock: 1_700_000_000,
    };

    let mut root = State::default();
    for path in ["a", "b", "x/a", "x/c", "y/b"] {
        root.files.insert(
            path.into(),
            (FileMode::Blob, (0..10).map(|_| writer.line()).collect()),
        );
    }
    let mut upstream = vec![writer.commit(root, None)];
    for _ in 0..4 {
        upstream.push(writer.advance(upstream.last().unwrap(), None));
    }
    repo.tag("b0", upstream[2].commit.unwrap());
    repo.tag("b1", upstream[3].commit.unwrap());
    repo.tag("b2", upstream[4].commit.unwrap());

    let mut pins: Vec<State> = Vec::new();
    for _ in 0..writer.rng.usize(2..6) {
        let [first, second] = [(); 2].map(|()| {
            let stacked = writer.rng.choice(&pins).filter(|_| writer.rng.u8(..3) == 0);
            stacked.or(writer.rng.choice(&upstream)).unwrap().clone()
        });
        let merges = writer.rng.u8(..4) == 0 && first.commit != second.commit;
        pins.push(writer.advance(&first, merges.then_some(&second)));
    }
    if writer.rng.u8(..5) == 0 {
        writer.rng.shuffle(&mut pins);
    }
    (
        Lab { repo, pinset },
        pins.iter().map(|pin| pin.commit.unwrap()).collect(),
    )
}

impl Writer {
    fn line(&mut self) -> String {
        format!("statement_number_{}{}();", self.rng.u32(..), self.padding)
    }

    fn advance(&mut self, from: &State, merging: Option<&State>) -> State {
        let mut state = from.clone();
        for (path, file) in merging.iter().flat_map(|other| &other.files) {
            if state.files.contains_key(path) && self.rng.bool() {
                state.files.insert(path.clone(), file.clone());
            }
        }
        for _ in 0..self.rng.u8(1..4) {
            let path = self.rng.choice(state.files.keys()).unwrap().clone();
            if self.rng.u32(..self.odd_one_in) == 0 {
                self.do_something_odd(&mut state, &path);
            } else if !path.ends_with(".gitattributes") {
                self.edit(&mut state.files.get_mut(&path).unwrap().1);
            }
        }
        self.commit(state, merging.and_then(|other| other.commit))
    }

    fn edit(&mut self, lines: &mut Vec<String>) {
        let anywhere = self.rng.usize(..lines.len());
        match self.rng.u8(..8) {
            0 | 1 => lines[anywhere] = self.line(),
            2 if lines.len() > 1 => drop(lines.remove(anywhere)),
            3 => lines.insert(anywhere, self.line()),
            4 => lines.push("what_everyone_adds();".into()),
            _ => lines.push(self.line()),
        }
    }

    fn do_something_odd(&mut self, state: &mut State, path: &str) {
        let folder = self.rng.choice(FOLDERS).unwrap();
        let elsewhere = format!("{folder}{}", self.rng.choice(["a", "d", "e", "z"]).unwrap());
        let mut file = state.files[path].clone();
        match self.rng.u8(..11) {
            _ if path.ends_with(".gitattributes") && state.files.len() > 1 => {
                drop(state.files.remove(path))
            }
            0 if state.files.len() > 1 => drop(state.files.remove(path)),
            1 | 2 => {
                state.files.remove(path);
                if self.rng.bool() {
                    self.edit(&mut file.1);
                }
                put(state, elsewhere, file);
            }
            3 => {
                let (from, to) = (
                    self.rng.choice(["x/", "y/"]).unwrap(),
                    self.rng.choice(["w/", "y/"]).unwrap(),
                );
                for (path, file) in std::mem::take(&mut state.files) {
                    put(
                        state,
                        path.strip_prefix(from)
                            .map_or(path.clone(), |rest| format!("{to}{rest}")),
                        file,
                    );
                }
            }
            4 => put(state, path.into(), (FileMode::BlobExecutable, file.1)),
            5 => put(state, path.into(), (FileMode::Link, vec!["nowhere".into()])),
            6 => put(
                state,
                path.into(),
                (
                    file.0,
                    file.1
                        .iter()
                        .map(|line| format!("{}\r", line.trim_end()))
                        .collect(),
                ),
            ),
            7 if file.0 != FileMode::Link => put(
                state,
                path.into(),
                (file.0, [vec!["\0".into()], file.1].concat()),
            ),
            8 => put(
                state,
                format!("{folder}.gitattributes"),
                (
                    FileMode::Blob,
                    vec![self.rng.choice(ATTRIBUTES).unwrap().into()],
                ),
            ),
            _ => put(
                state,
                elsewhere,
                (FileMode::Blob, vec![self.line(), self.line()]),
            ),
        }
    }

    fn commit(&mut self, mut state: State, second_parent: Option<Oid>) -> State {
        let git = &self.git;
        let mut builder = TreeUpdateBuilder::new();
        for (path, (mode, lines)) in &state.files {
            let ending = if *mode == FileMode::Link { "" } else { "\n" };
            builder.upsert(
                path,
                git.blob((lines.join("\n") + ending).as_bytes()).unwrap(),
                *mode,
            );
        }
        let empty = git
            .find_tree(git.treebuilder(None).unwrap().write().unwrap())
            .unwrap();
        let tree = git
            .find_tree(builder.create_updated(git, &empty).unwrap())
            .unwrap();
        let parents: Vec<_> = state
            .commit
            .into_iter()
            .chain(second_parent)
            .map(|id| git.find_commit(id).unwrap())
            .collect();
        self.clock += 60;
        let author = Signature::new("Test", "test@example.com", &Time::new(self.clock, 0)).unwrap();
        state.commit = Some(
            git.commit(
                None,
                &author,
                &author,
                "A change",
                &tree,
                &parents.iter().collect::<Vec<_>>(),
            )
            .unwrap(),
        );
        state
    }
}

/// Puts a file at `path`, in place of any folder there or any file on the way to it.
fn put(state: &mut State, path: String, file: (FileMode, Vec<String>)) {
    state.files.retain(|other, _| {
        !other.starts_with(&format!("{path}/")) && !path.starts_with(&format!("{other}/"))
    });
    state.files.insert(path, file);
}
