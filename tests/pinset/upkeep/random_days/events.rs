//! What people and upstream do.

use super::{CODE, Days, Release, Work};
use crate::support::github::Pull;
use crate::support::{Hosted, Oid, Pr, SET};
use crate::upkeep::ROLLING;

pub const NOTE: &str = "Reviewed up to here.";
pub const TITLE: &str = "Do not merge before noon";

impl Days {
    pub fn something_happens(&mut self) {
        match self.random.u8(..14) {
            0 | 1 => self.release(),
            2 => self.pass_hours(7),
            3 => {
                self.release();
                self.pass_hours(7);
            }
            4 => self.withdraw(),
            5 | 6 => self.move_a_branch(),
            7 => self.add_pin(),
            8 => self.drop_pin(),
            9..=12 => self.touch_rolling_pull(),
            _ => self.restart(),
        }
    }

    fn new_name(&mut self, prefix: &str) -> String {
        self.names += 1;
        format!("{prefix}{}", self.names)
    }

    /// Changes the line of `CODE` that declares one of two names, or the next, or adds one there.
    fn edited(&mut self, text: &str, by: &str, change: fn(&str) -> String) -> String {
        let name = [5, 15][self.random.usize(..2)] + usize::from(self.random.u8(..4) == 0);
        let adds = self.random.u8(..3) == 0;
        let edit = |line: &str| match line
            .split([' ', ';'])
            .any(|word| word == format!("b{name}"))
        {
            true if adds => format!("{line}\nint added_by_{by};\n"),
            true => format!("{}\n", change(line).replace("WHO", by)),
            false => format!("{line}\n"),
        };
        text.lines().map(edit).collect()
    }

    pub fn release(&mut self) {
        let (tag, old) = (
            self.new_name("b"),
            self.world.upstream.read("master", CODE).unwrap(),
        );
        let new = self.edited(&old, &tag, |line| {
            format!("type_of_WHO {}", line.split_once(' ').unwrap().1)
        });
        self.pass_hours(1);
        let commit =
            self.world
                .upstream
                .commit("master", &format!("Prepare {tag}"), &[(CODE, &new)]);
        self.world.upstream.release(&tag, commit, 0);
        self.tell(format!(
            "upstream releases {tag}: {:?}",
            super::rules::added(&old, &new)
        ));
        self.releases.push(Release {
            tag,
            commit,
            hours: 0,
        });
    }

    pub fn pass_hours(&mut self, hours: i64) {
        self.world.upstream.pass_hours(hours);
        self.releases
            .iter_mut()
            .for_each(|release| release.hours += hours);
        self.tell(format!("{hours} h pass"));
    }

    pub fn aged(&self) -> &Release {
        self.releases
            .iter()
            .rfind(|release| release.hours >= 6)
            .unwrap()
    }

    fn withdraw(&mut self) {
        let tag = self.aged().tag.clone();
        if tag != "b1" {
            self.world.upstream.withdraw_release(&tag);
            self.releases.retain(|release| release.tag != tag);
            self.tell(format!("upstream withdraws {tag}"));
        }
    }

    /// The pins of a pin file, each with its place in `works`.
    pub fn pins_in(&self, file: &str) -> Vec<(usize, Pr)> {
        let json: serde_json::Value = serde_json::from_str(file).unwrap();
        let pin = |url: &serde_json::Value| {
            let (pull, commit) = url.as_str().unwrap().rsplit_once('/').unwrap();
            let place = self
                .works
                .iter()
                .position(|work| work.pr.url().starts_with(pull))
                .unwrap();
            (place, self.works[place].pr.at(commit.parse().unwrap()))
        };
        json["prs"].as_array().unwrap().iter().map(pin).collect()
    }

    pub fn listed(&self) -> Vec<(usize, Pr)> {
        self.pins_in(&self.world.fork.read("master", SET).unwrap())
    }

    fn list(&mut self, pins: &[(usize, Pr)]) {
        self.reviewed.extend(pins.iter().map(|(_, pin)| pin.head));
        self.world
            .pin(&Vec::from_iter(pins.iter().map(|(_, pin)| pin)));
    }

    pub fn home_of(&self, pr: &Pr) -> &Hosted {
        if pr.repo == crate::support::FORK {
            &self.world.fork
        } else {
            &self.world.upstream
        }
    }

    /// It may be stacked on another, and often is a rival of one.
    pub fn add_pin(&mut self) {
        let (branch, mut pins) = (self.new_name("work"), self.listed());
        let parent = self
            .random
            .choice(&pins)
            .cloned()
            .filter(|_| self.random.u8(..3) == 0);
        // One that is cut from the fork's own branch needs a recut.
        let root = match self.random.u8(..8) {
            0 => self.world.fork.rev("master"),
            _ => self.world.upstream.rev("b1"),
        };
        let start = parent.as_ref().map_or(root, |(_, pin)| pin.head);
        let old = self.world.fork.read(start, CODE).unwrap();
        let new = self.edited(&old, &branch, |line| {
            line.replace(
                ';',
                if line.contains('=') {
                    " + of_WHO;"
                } else {
                    " = of_WHO;"
                },
            )
        });
        let fork = &self.world.fork;
        fork.branch_off(&branch, start)
            .write(CODE, &new)
            .commit("Change the code");
        fork.commit(
            &branch,
            "Add a file",
            &[(
                &format!("src/{branch}.c"),
                &format!("int all_of_{branch};\n"),
            )],
        );
        let target = parent
            .as_ref()
            .map_or("master", |(place, _)| &self.works[*place].branch);
        let pr = match self.random.u8(..4) {
            0 => self.world.upstream.open_pull_from(fork, &branch, "master"),
            _ => fork.open_pull(&branch, target),
        };
        self.tell(format!(
            "{} is pinned: {branch} on {target}, {:?}",
            pr.name(),
            super::rules::added(&old, &new)
        ));
        pins.push((self.works.len(), pr.clone()));
        let origin = self.works.len();
        self.works.push(Work { pr, branch, origin });
        self.list(&pins);
    }

    fn drop_pin(&mut self) {
        let mut pins = self.listed();
        if pins.len() > 1 {
            let (_, dropped) = pins.remove(self.random.usize(..pins.len()));
            self.tell(format!("{} is dropped", dropped.name()));
            self.list(&pins);
        }
    }

    fn move_a_branch(&mut self) {
        let Some((place, pin)) = self.random.choice(self.listed()) else {
            return;
        };
        let (branch, name) = (
            self.works[place].branch.clone(),
            self.new_name("unreviewed"),
        );
        let (fork, aged, file) = (&self.world.fork, self.aged(), format!("src/{name}.c"));
        let (aged, tag): (Oid, _) = (aged.commit, aged.tag.clone());
        let how = match self.random.u8(..3) {
            0 => {
                fork.commit(&branch, "Go on", &[(&file, "int more;\n")]);
                "gets a commit"
            }
            1 if fork.find(format!("{branch}^")).is_some() => {
                fork.branch(&branch, format!("{branch}^"));
                "loses a commit"
            }
            _ => {
                fork.copy_objects_from(&self.world.upstream);
                let (git, parents) = (
                    [
                        "-c",
                        "user.name=pinset",
                        "-c",
                        "user.email=pinset@localhost",
                    ],
                    [fork.rev(&branch), aged],
                );
                let tree = fork.tree(
                    fork.branch_off("scratch", &branch)
                        .write(&file, "int more;\n")
                        .commit("More"),
                );
                let subject = format!("Merge {tag} into pull request {}", pin.number);
                let [tree, first, second] = [tree, parents[0], parents[1]].map(|id| id.to_string());
                let forged = fork.git(
                    &[
                        &git[..],
                        &[
                            "commit-tree",
                            &tree,
                            "-p",
                            &first,
                            "-p",
                            &second,
                            "-m",
                            &subject,
                        ],
                    ]
                    .concat(),
                );
                fork.branch(&branch, forged.trim());
                "gets a merge that looks like pinset's"
            }
        };
        self.tell(format!("{branch} {how}"));
    }

    pub fn open_rolling_pull(&self) -> Option<Pull> {
        self.world
            .rolling_pulls()
            .into_iter()
            .find(|pull| pull.open)
    }

    fn touch_rolling_pull(&mut self) {
        let (Some(pull), fork) = (self.open_rolling_pull(), &self.world.fork) else {
            return self.release();
        };
        let is_current = fork.contains(ROLLING, "master");
        let how = match self.random.u8(..6) {
            0..=2 if is_current => {
                fork.merge_pull(pull.number);
                "merged"
            }
            0..=3 => {
                // GitHub has no conditional edit, so no client can keep a text that it is not shown.
                fork.catch_up();
                fork.edit_body(
                    pull.number,
                    &format!("{NOTE}\r\n{}", pull.body.replace('\n', "\r\n")),
                );
                fork.retitle(pull.number, TITLE);
                "edited"
            }
            4 => {
                fork.close_pull(pull.number);
                "closed"
            }
            _ => {
                fork.commit(
                    ROLLING,
                    "Add a note",
                    &[("NOTE.md", &format!("{NOTE} {}\n", pull.head))],
                );
                "pushed to"
            }
        };
        self.tell(format!("the rolling pull request is {how}"));
    }

    fn restart(&mut self) {
        self.server.kill();
        if self.random.bool() {
            self.tell("the database is lost");
            std::fs::remove_dir_all(self.server.data_dir()).unwrap();
        }
        self.tell("the server is killed");
    }
}
