//! The mends that `pinset fix` has committed and not pushed. They outlast the fix, and the pin
//! file names one only while it could be pushed.

mod migration;

use std::collections::HashMap;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::session::{branch_of, branch_ref, load_json, save_json};
use super::{say, tell};
use crate::collect::{Snapshot, Source};
use crate::decide::BaseMove;
use crate::error::Result;
use crate::git::UserClone;
use crate::mend::{self, Approval, ForkState, Landing, Mend, Pushed, Route};
use crate::model::{Pin, PinName};
use crate::pinfile::SetEdit;
use crate::report::{FixMessage, Part, pushed_text};

const FILE_NAME: &str = "pinset-unpushed.json";

#[derive(Serialize, Deserialize)]
struct UnpushedMend {
    mend: Mend,
    approval: Approval,
    /// pinset keeps it out of the pin file. If a person takes it out, it is not wanted.
    withheld: bool,
}

pub struct Unpushed {
    clone: UserClone,
    path: PathBuf,
    /// In the order in which they were made.
    mends: Vec<UnpushedMend>,
}

/// What came of checking or pushing the mends.
#[derive(Default)]
pub struct Settlement {
    pub edits: Vec<SetEdit>,
    pub refused: Vec<PinName>,
    /// Something was refused, or a base could not be moved.
    pub has_failed: bool,
    /// For each mend, whether nothing is left to do for it. `None` if it was refused.
    outcomes: Vec<Option<bool>>,
}

impl Unpushed {
    pub fn load(clone: &UserClone) -> Result<Self> {
        let path = clone.common_dir().join(FILE_NAME);
        Ok(Self {
            clone: clone.clone(),
            mends: load_json(&path)?.unwrap_or_default(),
            path,
        })
    }

    fn save(&self) -> Result<()> {
        save_json(
            &self.path,
            Some(&self.mends).filter(|mends| !mends.is_empty()),
        )
    }

    pub fn add(&mut self, mend: Mend, approval: Approval) -> Result<()> {
        // It takes the place of any earlier mend of the same commit, and of those on top of that.
        let is_rival = |old: &UnpushedMend| old.mend.pin.is_same(&mend.pin);
        let later = self.mends.split_off(
            self.mends
                .iter()
                .position(is_rival)
                .unwrap_or(self.mends.len()),
        );
        self.mends.extend(
            later
                .into_iter()
                .filter(|old| !old.mend.pin.same_pr(&mend.pin)),
        );
        self.mends.push(UnpushedMend {
            mend,
            approval,
            withheld: true,
        });
        self.save()
    }

    pub fn forget(&mut self, is_undone: impl Fn(&Mend) -> bool) -> Result<()> {
        self.mends.retain(|unpushed| !is_undone(&unpushed.mend));
        self.save()
    }

    /// Each pin at its mended commit.
    pub fn pins(&self) -> impl Iterator<Item = Pin> {
        self.mends
            .iter()
            .map(|UnpushedMend { mend, .. }| mend.pin.at(mend.commit))
    }

    pub fn in_pin_file(&self) -> impl Iterator<Item = Pin> {
        let pins = self.pins().zip(&self.mends);
        pins.filter(|(_, unpushed)| !unpushed.withheld)
            .map(|(pin, _)| pin)
    }

    /// Pushes each mend or, without `push`, checks that it could be. Offline they all stand.
    /// Those of the `refused` pins are not tried again. The caller makes the edits, and then calls `conclude`.
    pub async fn settle(
        &mut self,
        source: &Source,
        snapshot: &Snapshot,
        state: Option<&ForkState>,
        push: bool,
        refused: &[PinName],
    ) -> Result<Settlement> {
        self.drop_unwanted(snapshot)?;
        let (mut state, mut settlement) = (state.cloned(), Settlement::default());
        settlement.refused = refused.into();
        if let Some(state) = &state {
            self.add_unrecorded(source, snapshot, state).await?;
        }
        let (tag, mut entries) = (snapshot.audit_facts()?.aged.tag, snapshot.clone());
        let mut carries = HashMap::new();
        for unpushed in &mut self.mends {
            let UnpushedMend { mend, approval, .. } = &*unpushed;
            let name = mend.pin.name();
            if settlement.refused.contains(&name) {
                unpushed.withheld = true;
                settlement.outcomes.push(None);
                continue;
            }
            let pushed = match &mut state {
                _ if push => mend::push(source, snapshot, mend, approval).await?,
                // Until it is pushed, a carry has no pull request that the pin file could name.
                Some(state) => match state.route(source, mend, approval).await? {
                    Route::Carry(obstacle) | Route::Refused(obstacle) => Pushed::Refused(obstacle),
                    Route::Branch => {
                        state.assume_pushed(&mend.pin, mend.commit);
                        Pushed::Done(Landing::default())
                    }
                },
                None => Pushed::Done(Landing::default()),
            };
            let pinned = match pushed {
                Pushed::Done(Landing { base, carry }) => {
                    if push {
                        say(&[Part::Line(pushed_text(
                            &name,
                            mend.commit,
                            base.as_ref(),
                            carry.as_ref(),
                        ))])?;
                    }
                    carries.extend(carry.map(|carry| (name.clone(), carry)));
                    let is_base_left = matches!(base, Some(BaseMove::Failed(_)));
                    settlement.has_failed |= is_base_left;
                    settlement.outcomes.push(Some(push && !is_base_left));
                    mend.commit
                }
                Pushed::Refused(obstacle) => {
                    // Nobody has been told of a carry yet, so it is only announced now.
                    let route = match &state {
                        Some(state) if !mend.may_carry || !push => {
                            state.route(source, mend, approval).await?
                        }
                        _ => Route::Branch,
                    };
                    tell(FixMessage::NotPushed {
                        pin: &name,
                        branch: &branch_of(&mend.pin),
                        obstacle: match &route {
                            Route::Carry(reason) => reason,
                            _ => &obstacle,
                        },
                        tag: &tag,
                        will_be_carried: matches!(route, Route::Carry(_)),
                    })?;
                    unpushed.mend.may_carry |= matches!(route, Route::Carry(_));
                    settlement.refused.push(name.clone());
                    settlement.has_failed = true;
                    settlement.outcomes.push(None);
                    unpushed.withheld = true;
                    unpushed.mend.pin.commit
                }
            };
            if let Some(pin) = entries.shipping(&name).cloned() {
                entries.bump(&pin, pinned);
            }
        }
        for (pin, now) in snapshot.shipping_pins().zip(entries.shipping_pins()) {
            let carry = carries.get(&pin.name());
            let is_changed = pin.commit != now.commit || carry.is_some();
            settlement
                .edits
                .extend(is_changed.then(|| SetEdit::repin(pin, now.commit, carry)));
        }
        self.save().map(|()| settlement)
    }

    /// Deletes the local branch of each mend that is done with.
    pub fn conclude(&mut self, settlement: &Settlement) -> Result<()> {
        let mut done = Vec::new();
        for (unpushed, outcome) in self.mends.iter_mut().zip(&settlement.outcomes) {
            unpushed.withheld = outcome.is_none();
            done.extend((*outcome == Some(true)).then(|| unpushed.mend.clone()));
        }
        self.forget(|mend| done.iter().any(|done| done.commit == mend.commit))?;
        let is_last = |mend: &&Mend| {
            let mut later = self
                .mends
                .iter()
                .map(|unpushed| &unpushed.mend)
                .chain(&done);
            !later.any(|later| later.start == mend.commit)
        };
        for Mend { pin, commit, .. } in done.iter().filter(is_last) {
            let branch = branch_of(pin);
            match self.clone.resolve(&branch_ref(pin))? {
                // A branch that someone has checked out is theirs now, and git refuses to delete it.
                Some(tip) if tip == *commit => drop(self.clone.run(&["branch", "-D", &branch], "")),
                Some(_) => tell(FixMessage::BranchHasOtherCommits(&branch))?,
                None => {}
            }
        }
        Ok(())
    }

    /// A person undoes a mend by restoring the pin file, or by deleting the branch of one that is
    /// not in it.
    fn drop_unwanted(&mut self, snapshot: &Snapshot) -> Result<()> {
        let mut wanted = Vec::new();
        for pin in snapshot.shipping_pins() {
            let own = self
                .mends
                .iter()
                .filter(|unpushed| unpushed.mend.pin.same_pr(pin));
            let own: Vec<_> = own.collect();
            let in_file = own
                .iter()
                .rposition(|unpushed| unpushed.mend.commit == pin.commit);
            let (named, rest) = own.split_at(in_file.map_or(0, |index| index + 1));
            wanted.extend(named.iter().map(|unpushed| unpushed.mend.commit));
            if rest
                .first()
                .is_some_and(|next| next.withheld && next.mend.pin.is_same(pin))
                && self.clone.resolve(&branch_ref(pin))?.is_some()
            {
                wanted.extend(rest.iter().map(|unpushed| unpushed.mend.commit));
            }
        }
        self.forget(|mend| !wanted.contains(&mend.commit))
    }
}

pub fn approval_of(clone: &UserClone, chose_tag: bool) -> Approval {
    let name = clone.run(&["config", "user.name"], "");
    let name = name.map(|name| String::from_utf8_lossy(&name).trim().to_owned());
    Approval::Person {
        name: name.unwrap_or_else(|_| "someone with a clone".into()),
        chose_tag,
    }
}
