//! The eight rules, checked against what git and the pull requests hold.

use std::collections::BTreeSet;

use super::events::{NOTE, TITLE};
use super::{CODE, Days, Work};
use crate::support::github::Pull;
use crate::support::{FORK, Oid, Pr, SET};
use crate::upkeep::ROLLING;

/// How things stood before pinset acted.
pub struct Before {
    /// Of each of `works`.
    heads: Vec<Oid>,
    master: Oid,
    /// The listed pins that were in their pull requests.
    sound: Vec<(usize, Pr)>,
    rolling: Option<Pull>,
    shown: usize,
}

pub fn added<'a>(old: &str, new: &'a str) -> Vec<&'a str> {
    new.lines()
        .filter(|line| !old.lines().any(|known| known == *line))
        .collect()
}

impl Days {
    pub fn observe(&self) -> Before {
        let (fork, mut sound) = (&self.world.fork, self.listed());
        sound.retain(|(place, pin)| self.is_in_its_pull(*place, pin));
        Before {
            heads: self
                .works
                .iter()
                .map(|work| fork.rev(&work.branch))
                .collect(),
            master: fork.rev("master"),
            sound,
            rolling: self.open_rolling_pull(),
            shown: self.shown.len(),
        }
    }

    fn is_in_its_pull(&self, place: usize, pin: &Pr) -> bool {
        let (fork, pull) = (&self.world.fork, self.home_of(pin).pull(pin.number));
        fork.find(pin.head).is_some()
            && fork.contains(&self.works[place].branch, pin.head)
            && (pin.repo != FORK || !fork.contains(&pull.target, pin.head))
    }

    #[track_caller]
    fn hold(&self, rule: u8, holds: bool, what: String) {
        assert!(holds, "rule {rule} is broken: {what}\n{}", self.story);
    }

    /// The merges from `old` to `new` with their parents, if there is nothing else between them.
    fn merges(&self, old: Oid, mut new: Oid) -> Option<Vec<(Oid, [Oid; 2])>> {
        let (git, mut merges) = (self.world.fork.open(), Vec::new());
        while new != old {
            let parents: Vec<_> = git.find_commit(new).unwrap().parent_ids().collect();
            let parents: [Oid; 2] = parents.try_into().ok()?;
            merges.insert(0, (new, parents));
            new = parents[0];
        }
        Some(merges)
    }

    /// The files that only pins add.
    fn work_in(&self, commit: Oid) -> BTreeSet<String> {
        let files = self
            .world
            .fork
            .git(&["ls-tree", "--name-only", &format!("{commit}:src")]);
        files
            .lines()
            .filter(|name| name.len() > "a.c".len())
            .map(Into::into)
            .collect()
    }

    fn is_upstreams(&self, commit: Oid) -> bool {
        self.world.upstream.find(commit).is_some() && self.world.upstream.contains("master", commit)
    }

    pub fn note_tree(&mut self, parents: [Oid; 2], tree: Oid, route: &'static str) {
        if let Some((other, by)) = self.trees.insert(parents, (tree, route)) {
            assert_eq!(
                tree, other,
                "{route} and {by} differ on {parents:?}\n{}",
                self.story
            );
            if by != route {
                self.count("trees compared");
            }
        }
    }

    pub fn check(&mut self, before: &Before, route: &'static str, is_approved: bool) {
        let fork = self.world.fork.clone();
        self.hold(
            7,
            fork.rev("master") == before.master,
            "master moved".into(),
        );
        self.adopt_carries(before, is_approved);
        for (place, &old) in before.heads.iter().enumerate() {
            let (branch, new) = (
                self.works[place].branch.clone(),
                fork.rev(&self.works[place].branch),
            );
            if new == old {
                continue;
            }
            let merges = self
                .merges(old, new)
                .filter(|_| self.reviewed.contains(&old));
            self.hold(
                1,
                merges.is_some(),
                format!("{branch} went from {old} to {new}"),
            );
            for (merge, parents) in merges.unwrap() {
                self.check_merge(place, merge, parents, is_approved.then_some(before.shown));
                self.reviewed.insert(merge);
                // A person may have edited what `pinset fix` drafted.
                if route != "pushed by fix" {
                    self.note_tree(parents, fork.tree(merge), route);
                }
                let message = fork.git(&["log", "-1", "--format=%b", &merge.to_string()]);
                let is_resolved =
                    || !self.losses(merge, parents).is_empty() || message.contains(CODE);
                if is_approved && is_resolved() {
                    self.accepted.insert(merge);
                }
                self.count(route);
                if self.is_young(parents[1]) {
                    self.count("approved early");
                }
            }
        }
        for (place, pin) in &before.sound {
            self.hold(
                5,
                self.is_in_its_pull(*place, pin),
                format!("{} left its pull request", pin.name()),
            );
        }
        if let Some(old) = &before.rolling {
            let now = fork.pull(old.number);
            let is_kept = (!old.body.contains(NOTE) || now.body.contains(NOTE))
                && (old.title != TITLE || now.title == TITLE)
                && (fork.read(old.head, "NOTE.md") == fork.read("master", "NOTE.md")
                    || now.open && now.head == old.head
                    || fork.read(old.head, "NOTE.md").is_none());
            self.hold(
                7,
                is_kept,
                "a person's edit of the rolling pull request is gone".into(),
            );
        }
        let old_head = before.rolling.as_ref().map(|pull| pull.head);
        if self
            .open_rolling_pull()
            .is_some_and(|pull| Some(pull.head) != old_head)
        {
            let files = ["master", ROLLING].map(|branch| fork.read(branch, SET).unwrap());
            self.check_pin_file(before, &files[0], &files[1]);
            self.count("rolling pull request updated");
        }
    }

    /// Checks each new carry, which is from then on a pull request like any other.
    fn adopt_carries(&mut self, before: &Before, is_approved: bool) {
        let fork = self.world.fork.clone();
        for pull in fork.pulls() {
            let Some(name) = pull.branch.strip_prefix("pinset/carry/") else {
                continue;
            };
            if self.works.iter().any(|work| work.branch == pull.branch) {
                continue;
            }
            let is_it =
                |work: &&Work| name.starts_with(&format!("{}/{}/", work.pr.repo, work.pr.number));
            let original = self.works.iter().find(is_it).unwrap();
            let (origin, head) = (original.origin, fork.rev(&pull.branch));
            let was_told = self.shown[..before.shown].contains("new pull request of the fork");
            self.hold(
                3,
                is_approved && was_told,
                format!("nobody asked for {name}"),
            );
            let own_file = format!("{}.c", self.works[origin].branch);
            let had_it = self.work_in(original.pr.head).contains(&own_file);
            self.hold(
                3,
                !had_it || self.work_in(head).contains(&own_file),
                format!("{name} lacks its work"),
            );

            let (pr, branch) = (
                Pr {
                    repo: FORK.into(),
                    number: pull.number,
                    head,
                },
                pull.branch.clone(),
            );
            self.works.push(Work { pr, branch, origin });
            let mut commit = head;
            while !self.reviewed.contains(&commit) {
                let parents: Vec<_> = fork
                    .open()
                    .find_commit(commit)
                    .unwrap()
                    .parent_ids()
                    .collect();
                let Ok(parents) = <[Oid; 2]>::try_from(parents) else {
                    self.hold(
                        2,
                        fork.read(commit, SET).is_none(),
                        format!("{name} has the fork's files"),
                    );
                    self.count("cut again");
                    break;
                };
                self.check_merge(self.works.len() - 1, commit, parents, Some(before.shown));
                commit = parents[0];
            }
            self.reviewed.insert(head);
            self.count("carried");
        }
    }

    fn is_young(&self, commit: Oid) -> bool {
        let mut releases = self.releases.iter();
        releases.any(|release| release.commit == commit && release.hours < 6)
    }

    /// Call it once the server has caught up.
    pub fn check_nothing_young_can_be_merged(&self) {
        let (fork, aged) = (&self.world.fork, self.aged().commit);
        let Some(pull) = self.open_rolling_pull() else {
            return;
        };
        let is_green = fork
            .check(pull.head, "pinset")
            .is_some_and(|run| matches!(run.conclusion.as_deref(), Some("success" | "neutral")));
        let listed = self.listed();
        for (place, pin) in self.pins_in(&fork.read(pull.head, SET).unwrap()) {
            let has = |head, commit| fork.find(commit).is_some() && fork.contains(head, commit);
            let young = self
                .releases
                .iter()
                .filter(|release| release.commit != aged && release.hours < 6);
            let is_new = !listed.contains(&(place, pin.clone()));
            let ships = young.clone().any(|release| has(pin.head, release.commit));
            self.hold(
                2,
                !(is_green && is_new && ships),
                format!("{} can ship a young tag", pin.name()),
            );
        }
    }

    /// `shown` is how much had been shown when a person approved it.
    fn check_merge(
        &self,
        place: usize,
        merge: Oid,
        parents @ [start, source]: [Oid; 2],
        shown: Option<usize>,
    ) {
        let (fork, work) = (&self.world.fork, &self.works[place]);
        let gained = &self.work_in(merge) - &self.work_in(start);
        if self.is_upstreams(source) {
            let is_released = self
                .releases
                .iter()
                .any(|release| release.commit == source && (release.hours >= 6 || shown.is_some()));
            self.hold(
                2,
                is_released && gained.is_empty(),
                format!("{merge} merges no aged release"),
            );
        } else {
            let listed: BTreeSet<_> = self
                .listed()
                .iter()
                .flat_map(|(_, pin)| self.work_in(pin.head))
                .collect();
            self.hold(
                2,
                gained.is_subset(&listed),
                format!("{} gained {gained:?}", work.branch),
            );
        }
        self.hold(
            4,
            work.pr.repo == FORK || gained.is_empty(),
            format!("{} gained {gained:?}", work.pr.name()),
        );
        let shown = &self.shown[..shown.unwrap_or(0)];
        for line in self.losses(merge, parents) {
            self.hold(3, shown.contains(&line), format!("{merge} loses {line}"));
        }
        let [code, one, other] =
            [merge, start, source].map(|commit| fork.read(commit, CODE).unwrap());
        for line in added(&(one + &other), &code) {
            self.hold(2, shown.contains(line), format!("{merge} adds {line}"));
        }
    }

    /// The lines that a side added, and the merge lacks.
    fn losses(&self, merge: Oid, parents: [Oid; 2]) -> Vec<String> {
        let fork = &self.world.fork;
        let code = |commit: Oid| fork.read(commit, CODE).unwrap();
        let bases = fork
            .open()
            .merge_bases(parents[0], parents[1])
            .unwrap()
            .to_vec();
        let known: String = bases.into_iter().chain([merge]).map(code).collect();
        added(&known, &parents.map(code).concat())
            .into_iter()
            .map(Into::into)
            .collect()
    }

    pub fn check_pin_file(&self, before: &Before, old: &str, new: &str) {
        let (old, new) = (self.pins_in(old), self.pins_in(new));
        for (place, pin) in new.iter().filter(|pin| !old.contains(pin)) {
            self.hold(
                6,
                self.is_in_its_pull(*place, pin),
                format!("{} is not pushed", pin.url()),
            );
            self.hold(
                8,
                self.reviewed.contains(&pin.head),
                format!("nobody reviewed {}", pin.url()),
            );
        }
        let order = |pins: &[(usize, Pr)]| {
            Vec::from_iter(pins.iter().map(|(place, _)| self.works[*place].origin))
        };
        let shown = &self.shown[..before.shown];
        let is_shown = shown.contains("drop it") || shown.contains("move it");
        self.hold(
            6,
            order(&old) == order(&new) || is_shown,
            "a pin was dropped or moved".into(),
        );
    }

    /// Whoever accepted a merge of the aged tag, and whatever became of the database.
    pub fn check_acceptances_are_proposed(&mut self) {
        let fork = self.world.fork.clone();
        for (place, pin) in self.listed() {
            let head = fork.rev(&self.works[place].branch);
            if let Some([(merge, [_, source])]) = self.merges(pin.head, head).as_deref()
                && self.accepted.contains(merge)
                && *source == self.aged().commit
            {
                let proposed = self
                    .open_rolling_pull()
                    .map(|_| self.pins_in(&fork.read(ROLLING, SET).unwrap()));
                let is_proposed =
                    proposed.is_some_and(|pins| pins.contains(&(place, pin.at(head))));
                self.hold(
                    8,
                    is_proposed,
                    format!("the accepted {head} is not proposed"),
                );
                self.count("acceptances seen by the command");
            }
        }
    }
}
