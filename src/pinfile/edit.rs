//! Editing the pin file and the manifest, leaving every other line as it was.

use std::ops::Range;

use jsonc_parser::cst::{CstArray, CstInputValue, CstObject, CstRootNode};

use super::link::entry_url;
use super::pin_file::PinFileEntry;
use super::{Manifest, PinFile, Probe, PullLink, json};
use crate::error::{Error, Result};
use crate::model::text::TextFile;
use crate::model::{CommitId, PinName};

/// The pin file with the manifest beside it, which change together.
#[derive(Debug, Clone)]
pub struct EditableSet {
    pub pins: PinFile,
    pub manifest: Option<ManifestFile>,
}

impl EditableSet {
    /// Drops entry number `index`, and gives the features that this leaves without an owner.
    pub fn drop_pin(&mut self, index: usize) -> Result<Vec<String>> {
        let name = self.pins.entry(index)?.link.name();
        self.pins.remove(index)?;
        let listed_again = self.pins.links().any(|link| link.name() == name);
        match &mut self.manifest {
            Some(manifest) if !listed_again => manifest.release(&name),
            _ => Ok(Vec::new()),
        }
    }

    /// Makes entry number `index` name another pull request. It keeps its place and its other
    /// keys, and the new pin takes over the old one's features and `unchecked` reason.
    pub fn replace_pin(&mut self, index: usize, link: &PullLink, commit: CommitId) -> Result<()> {
        let old = self.pins.entry(index)?.link.name();
        self.pins.set_url(index, link, commit)?;
        let listed_again = self.pins.links().any(|link| link.name() == old);
        match &mut self.manifest {
            Some(manifest) if !listed_again => manifest.hand_over(&old, &link.name()),
            _ => Ok(()),
        }
    }
}

/// Each edit reads its own result, so none can leave a file that pinset would refuse.
impl PinFile {
    pub fn links(&self) -> impl Iterator<Item = &PullLink> {
        self.entries.iter().map(|entry| &entry.link)
    }

    /// In the encoding that it was read in.
    pub fn bytes(&self) -> Vec<u8> {
        self.source.encode(&self.source.text)
    }

    /// Adds the pull request of `link` at `commit`, as entry number `index`.
    pub fn insert(
        &mut self,
        index: usize,
        link: &PullLink,
        commit: CommitId,
        required: bool,
    ) -> Result<()> {
        let url = entry_url(&self.host, &link.repo, link.number, commit);
        let entry = if required {
            format!("\"{url}\"")
        } else {
            format!(r#"{{"url": "{url}", "required": false}}"#)
        };
        self.insert_text(index, entry)
    }

    pub fn set_commit(&mut self, index: usize, commit: CommitId) -> Result<()> {
        self.set_url(index, &self.entry(index)?.link.clone(), commit)
    }

    fn set_url(&mut self, index: usize, link: &PullLink, commit: CommitId) -> Result<()> {
        let url = entry_url(&self.host, &link.repo, link.number, commit);
        self.splice(self.entry(index)?.url_span.clone(), &format!("\"{url}\""))
    }

    /// Makes entry number `from` the entry number `to`, with its text as it is.
    pub fn move_entry(&mut self, from: usize, to: usize) -> Result<()> {
        let text = self.entry_text(from)?;
        if from != to {
            self.remove(from)?;
            self.insert_text(to, text)?;
        }
        Ok(())
    }

    /// Makes two entries change places.
    pub fn exchange(&mut self, one: usize, other: usize) -> Result<()> {
        let texts = [self.entry_text(other)?, self.entry_text(one)?];
        for (index, text) in [one, other].into_iter().zip(texts) {
            self.splice(self.entry(index)?.span.clone(), &text)?;
        }
        Ok(())
    }

    fn entry_text(&self, index: usize) -> Result<String> {
        let span = self.entry(index)?.span.clone();
        Ok(self.source.text.get(span).unwrap_or_default().into())
    }

    pub fn remove(&mut self, index: usize) -> Result<()> {
        self.entry(index)?;
        self.edit_list(|list| {
            if let Some(entry) = list.elements().into_iter().nth(index) {
                entry.remove();
            }
        })
    }

    pub(super) fn entry(&self, index: usize) -> Result<&PinFileEntry> {
        self.entries
            .get(index)
            .ok_or_else(|| Error::bug("an edit names no entry of the set"))
    }

    pub(super) fn insert_text(&mut self, index: usize, entry: String) -> Result<()> {
        let first = self.entries.is_empty();
        self.edit_list(|list| {
            if first {
                list.ensure_multiline();
            }
            if let Some(slot) = list.insert(index, "".into()).as_string_lit() {
                slot.set_raw_value(entry);
            }
        })
    }

    pub(super) fn splice(&mut self, span: Range<usize>, replacement: &str) -> Result<()> {
        let mut text = self.source.text.clone();
        text.replace_range(span, replacement);
        self.become_text(&text)
    }

    pub(super) fn become_text(&mut self, text: &str) -> Result<()> {
        *self = Self::parse(&self.source.path, &self.source.encode(text), &self.host)?;
        Ok(())
    }

    fn edit_list(&mut self, edit: impl FnOnce(&CstArray)) -> Result<()> {
        let text = edited(&self.source.text, |root| {
            edit(&root.array_value_or_set("prs"));
        })?;
        self.become_text(&text)
    }
}

fn edited(text: &str, edit: impl FnOnce(&CstObject)) -> Result<String> {
    let document = CstRootNode::parse(text, &json::LENIENCY).map_err(Error::bug)?;
    edit(&document.object_value_or_set());
    Ok(document.to_string())
}

/// A manifest with its text.
#[derive(Debug, Clone)]
pub struct ManifestFile {
    pub manifest: Manifest,
    source: TextFile,
}

impl ManifestFile {
    pub fn parse(path: &str, bytes: &[u8]) -> Result<Self> {
        Ok(Self {
            manifest: Manifest::parse(path, bytes)?,
            source: TextFile::decode(path, bytes)?,
        })
    }

    pub fn bytes(&self) -> Vec<u8> {
        self.source.encode(&self.source.text)
    }

    /// For a pin that leaves the set: its features stay, with no owner. Gives their names.
    pub(super) fn release(&mut self, pin: &PinName) -> Result<Vec<String>> {
        let features = self.features_of(pin);
        for name in &features {
            self.set_owner(name, CstInputValue::Null)?;
        }
        self.remove_reason(pin)?;
        Ok(features)
    }

    fn hand_over(&mut self, old: &PinName, new: &PinName) -> Result<()> {
        if old == new {
            return Ok(());
        }
        for name in self.features_of(old) {
            self.set_owner(&name, new.to_string().into())?;
        }
        let excused = self
            .manifest
            .unchecked
            .iter()
            .find(|entry| entry.pin == *old);
        if let Some(reason) = excused.map(|entry| entry.reason.clone()) {
            self.excuse(new, &reason)?;
        }
        self.remove_reason(old)
    }

    fn features_of(&self, pin: &PinName) -> Vec<String> {
        self.manifest
            .features
            .iter()
            .filter(|(_, feature)| feature.owner.as_ref() == Some(pin))
            .map(|(name, _)| name.clone())
            .collect()
    }

    pub fn covers(&self, pin: &PinName) -> bool {
        let excused = self
            .manifest
            .unchecked
            .iter()
            .any(|entry| entry.pin == *pin);
        excused || !self.features_of(pin).is_empty()
    }

    pub fn remove_feature(&mut self, name: &str) -> Result<()> {
        self.edit("features", |features| {
            if let Some(feature) = features.get(name) {
                feature.remove();
            }
        })
    }

    /// Makes `pin` the owner of a feature, which gains those of `checks` that it lacks.
    pub fn give_feature(&mut self, name: &str, pin: &PinName, checks: &[Probe]) -> Result<()> {
        self.set_owner(name, pin.to_string().into())?;
        for check in checks {
            let feature = self.manifest.features.get(name);
            if feature.is_some_and(|feature| feature.checks.contains(check)) {
                continue;
            }
            self.edit("features", |features| {
                let list = features
                    .object_value_or_set(name)
                    .array_value_or_set("checks");
                if list.elements().is_empty() {
                    list.ensure_multiline();
                }
                if let Some(slot) = list.append("".into()).as_string_lit() {
                    slot.set_raw_value(on_one_line(check));
                }
            })?;
        }
        self.remove_reason(pin)
    }

    /// Records why `pin` has no check.
    pub fn excuse(&mut self, pin: &PinName, reason: &str) -> Result<()> {
        self.edit("unchecked", |unchecked| {
            match unchecked
                .properties()
                .into_iter()
                .find(|entry| names(entry, pin))
            {
                Some(entry) => entry.set_value(reason.into()),
                None => drop(unchecked.append(&pin.to_string(), reason.into())),
            }
        })
    }

    fn set_owner(&mut self, name: &str, owner: CstInputValue) -> Result<()> {
        self.edit("features", |features| {
            let feature = features.object_value_or_set(name);
            match feature.get("owner") {
                Some(field) => field.set_value(owner),
                None => drop(feature.insert(0, "owner", owner)),
            }
        })
    }

    fn remove_reason(&mut self, pin: &PinName) -> Result<()> {
        if !self
            .manifest
            .unchecked
            .iter()
            .any(|entry| entry.pin == *pin)
        {
            return Ok(());
        }
        self.edit("unchecked", |unchecked| {
            let entries = unchecked.properties().into_iter();
            entries
                .filter(|entry| names(entry, pin))
                .for_each(|entry| entry.remove());
        })
    }

    fn edit(&mut self, table: &str, edit: impl FnOnce(&CstObject)) -> Result<()> {
        let text = edited(&self.source.text, |root| {
            edit(&root.object_value_or_set(table));
        })?;
        *self = Self::parse(&self.source.path, &self.source.encode(&text))?;
        Ok(())
    }
}

fn names(entry: &jsonc_parser::cst::CstObjectProp, pin: &PinName) -> bool {
    let name = entry.decoded_name().and_then(|name| name.parse().ok());
    name.as_ref() == Some(pin)
}

fn on_one_line(check: &Probe) -> String {
    let text = |text: &str| serde_json::Value::from(text).to_string();
    let values = check
        .values
        .iter()
        .map(|(key, value)| format!(", {}: {}", text(key), text(value)));
    format!(
        "{{ \"kind\": {}{} }}",
        text(&check.kind),
        values.collect::<String>()
    )
}
