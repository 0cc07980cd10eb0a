//! What the execution contract says of waves and undoing, written plainly and with no regard for cost.

use super::plan::Plan;
use super::plan::Size;
use super::plan::Step;
use fastrand::Rng;
use runbooks_supervisor::ItemState;
use runbooks_supervisor::State;
use std::collections::BTreeMap;
use std::collections::BTreeSet;

/// An item, or else the parent itself.
pub(super) type Who = Option<usize>;

/// Undos that may go side by side. Each is its step's id, and whether it needs a person's yes.
pub(super) type Round = BTreeMap<Who, Vec<(String, bool)>>;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Act {
    Start(usize),
    Do(Who, Fate),
    Crash,
    Resume,
    /// A person counts the stopped rollout as a success so far.
    Overrule,
    /// With whether the write had its effect.
    Resolve(usize, bool),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Fate {
    Works,
    Fails,
    IsLost,
    IsDenied,
}

#[derive(Debug, PartialEq)]
pub(super) struct Outlook {
    pub(super) state: State,
    /// Those that are at a step, with its id.
    pub(super) working: Vec<(Who, String)>,
    /// The item that may start.
    pub(super) due: Option<usize>,
    /// Of those that have begun.
    pub(super) items: Vec<ItemState>,
}

#[derive(Clone, Copy, PartialEq)]
enum Made {
    Yes,
    Partly,
}

/// By the step's place in its list.
type Writes = BTreeMap<usize, Made>;

struct Item {
    wave: usize,
    state: ItemState,
    at: usize,
    writes: Writes,
    /// It is to be resumed.
    is_due: bool,
}

#[derive(Clone, Copy, PartialEq)]
enum Phase {
    Going,
    Interrupted,
    /// A person is shown the failure.
    Failed,
    InDoubt,
    Ended,
}

pub(super) struct Model<'p> {
    plan: &'p Plan,
    phase: Phase,
    at: usize,
    writes: Writes,
    items: Vec<Item>,
    wave: usize,
    /// Failures that a person has said are not to count.
    forgiven: BTreeSet<usize>,
    pub(super) seen: BTreeSet<&'static str>,
}

impl<'p> Model<'p> {
    pub(super) fn begin(plan: &'p Plan) -> Self {
        let mut items = Vec::new();
        for wave in 0..plan.items {
            for _ in 0..share(plan, plan.waves[wave.min(plan.waves.len() - 1)]).max(1) {
                items.push(Item {
                    wave,
                    state: ItemState::NotStarted,
                    at: 0,
                    writes: Writes::new(),
                    is_due: false,
                });
            }
        }
        items.truncate(plan.items);
        let mut model = Self {
            plan,
            phase: Phase::Going,
            at: 0,
            writes: Writes::new(),
            items,
            wave: 0,
            forgiven: BTreeSet::new(),
            seen: BTreeSet::new(),
        };
        model.settle();
        model
    }

    pub(super) fn outlook(&self) -> Outlook {
        let state = match self.phase {
            Phase::Going => State::Running,
            Phase::Interrupted | Phase::Failed => State::Interrupted,
            Phase::InDoubt => State::InDoubt,
            Phase::Ended => State::Ended,
        };
        let working =
            self.working().into_iter().map(|who| (who, self.step_of(who).id.clone())).collect();
        let items = self
            .items
            .iter()
            .map(|item| item.state)
            .filter(|state| *state != ItemState::NotStarted)
            .collect();
        Outlook { state, working, due: self.due(), items }
    }

    pub(super) fn acts(&self, rng: &mut Rng) -> Vec<Act> {
        let mut acts = Vec::from_iter(self.due().map(Act::Start));
        for who in self.working() {
            let fate = match rng.u8(..24) {
                0..=2 => Fate::Fails,
                3 if self.step_of(who).writes && who.is_some() => Fate::IsLost,
                4..=6 if self.step_of(who).is_grave => Fate::IsDenied,
                _ => Fate::Works,
            };
            acts.push(Act::Do(who, fate));
        }
        // A person who does none of these goes on to undo.
        let is_patient = rng.u8(..4) > 0;
        match self.phase {
            Phase::Going if rng.u8(..12) == 0 => acts.push(Act::Crash),
            Phase::Failed if is_patient && self.is_rolling() => {
                acts.extend([Act::Resume, Act::Overrule])
            }
            Phase::Failed | Phase::Interrupted if is_patient => acts.push(Act::Resume),
            Phase::InDoubt if is_patient => {
                acts.extend(self.all(ItemState::InDoubt).map(|item| Act::Resolve(item, rng.bool())))
            }
            _ => {}
        }
        acts
    }

    pub(super) fn apply(&mut self, act: Act) {
        match act {
            Act::Start(item) => {
                let item = &mut self.items[item];
                self.seen.extend(match item.state {
                    ItemState::Failed => Some("item retried"),
                    ItemState::Interrupted => Some("item resumed"),
                    _ => (item.wave > 0).then_some("a later wave"),
                });
                (item.state, item.is_due) = (ItemState::Running, false);
            }
            Act::Do(None, fate) => {
                let step = self.step_of(None);
                note(&mut self.writes, self.at, step, fate);
                match fate {
                    Fate::Works => self.at += 1,
                    Fate::IsDenied => self.phase = Phase::Ended,
                    _ => self.phase = Phase::Failed,
                }
            }
            Act::Do(Some(item), fate) => {
                self.finish_step(item, fate, ItemState::Running);
                if fate == Fate::IsDenied {
                    self.seen.insert("denied");
                    self.stop_children();
                }
            }
            Act::Crash => {
                self.seen.insert("crash");
                self.stop_children();
                self.phase = Phase::Interrupted;
            }
            Act::Resume => {
                for item in self.items.iter_mut().filter(|item| item.wave == self.wave) {
                    item.is_due |= item.state == ItemState::Interrupted
                        || (item.state == ItemState::Failed && self.phase == Phase::Failed);
                }
                self.forgiven.iter().for_each(|item| self.items[*item].is_due = false);
                self.phase = Phase::Going;
            }
            Act::Overrule => {
                self.seen.insert("overruled");
                self.forgiven.extend(Vec::from_iter(
                    self.all(ItemState::Failed).filter(|item| self.items[*item].wave == self.wave),
                ));
                self.phase = Phase::Interrupted;
            }
            Act::Resolve(item, had_effect) => {
                self.seen.insert("doubt settled");
                self.finish_step(
                    item,
                    if had_effect { Fate::Works } else { Fate::Fails },
                    ItemState::Interrupted,
                );
                let is_failure =
                    self.has_too_many_failures() && self.all(ItemState::Interrupted).count() == 0;
                self.phase = if is_failure { Phase::Failed } else { Phase::Interrupted };
            }
        }
        self.settle();
    }

    fn finish_step(&mut self, item: usize, fate: Fate, going_on: ItemState) {
        let step = self.step_of(Some(item));
        let item = &mut self.items[item];
        note(&mut item.writes, item.at, step, fate);
        item.at += usize::from(fate == Fate::Works);
        item.state = match fate {
            Fate::Works if item.at == self.plan.block.len() => ItemState::Succeeded,
            Fate::Works => going_on,
            Fate::Fails => ItemState::Failed,
            Fate::IsLost => ItemState::InDoubt,
            Fate::IsDenied => ItemState::Denied,
        };
    }

    fn stop_children(&mut self) {
        self.items
            .iter_mut()
            .filter(|item| item.state == ItemState::Running)
            .for_each(|item| item.state = ItemState::Interrupted);
    }

    /// Takes each move that needs nobody.
    fn settle(&mut self) {
        if self.all(ItemState::Denied).count() > 0 {
            self.phase = Phase::Ended;
            self.items
                .iter_mut()
                .filter(|item| item.state == ItemState::Interrupted)
                .for_each(|item| item.state = ItemState::Aborted);
        }
        while self.phase != Phase::Ended
            && self.is_rolling()
            && self.working().is_empty()
            && self.due().is_none()
        {
            if self.all(ItemState::InDoubt).count() > 0 {
                self.seen.insert("item in doubt");
                self.phase = Phase::InDoubt;
            } else if self.phase == Phase::Going && self.has_too_many_failures() {
                self.seen.insert("too many failed");
                self.phase = Phase::Failed;
            }
            if self.phase != Phase::Going {
                return;
            }
            let has_failure =
                self.all(ItemState::Failed).any(|item| !self.forgiven.contains(&item));
            self.seen.extend(has_failure.then_some("failure allowed"));
            self.wave += 1;
            self.at += usize::from(self.items.iter().all(|item| item.wave < self.wave));
        }
        if self.at == self.plan.outer.len() {
            self.seen.insert("success");
            self.phase = Phase::Ended;
        }
        let is_waiting =
            |item: &Item| item.wave == self.wave && item.state == ItemState::NotStarted;
        self.seen.extend(
            (self.working().len() == self.plan.max_parallel && self.items.iter().any(is_waiting))
                .then_some("held by max_parallel"),
        );
    }

    fn is_rolling(&self) -> bool {
        matches!(self.plan.outer.get(self.at), Some(None))
    }

    fn all(&self, state: ItemState) -> impl Iterator<Item = usize> {
        (0..self.items.len()).filter(move |item| self.items[*item].state == state)
    }

    fn working(&self) -> Vec<Who> {
        match self.phase {
            Phase::Going if self.is_rolling() => self.all(ItemState::Running).map(Some).collect(),
            Phase::Going => vec![None],
            _ => Vec::new(),
        }
    }

    fn step_of(&self, who: Who) -> &'p Step {
        who.map_or_else(
            || self.plan.outer[self.at].as_ref().unwrap(),
            |item| &self.plan.block[self.items[item].at],
        )
    }

    fn has_too_many_failures(&self) -> bool {
        let failures = self.all(ItemState::Failed).chain(self.all(ItemState::InDoubt));
        failures.filter(|item| !self.forgiven.contains(item) && !self.items[*item].is_due).count()
            > share(self.plan, self.plan.max_failures)
    }

    fn due(&self) -> Option<usize> {
        if self.phase != Phase::Going
            || !self.is_rolling()
            || self.working().len() >= self.plan.max_parallel
        {
            return None;
        }
        let new = self
            .all(ItemState::NotStarted)
            .find(|item| self.items[*item].wave == self.wave && !self.has_too_many_failures());
        self.items.iter().position(|item| item.is_due).or(new)
    }

    /// Absent if `undo` is refused.
    pub(super) fn undoing(&mut self) -> Option<Vec<Round>> {
        if self.all(ItemState::InDoubt).count() > 0 {
            self.seen.insert("no undo in doubt");
            return None;
        }
        let (has_succeeded, mut way, mut rounds) =
            (self.at == self.plan.outer.len(), WayBack::default(), Vec::new());
        for (at, step) in self.plan.outer.iter().enumerate().rev() {
            if let Some(step) = step {
                let undo =
                    self.writes.get(&at).and_then(|made| way.pass(step, *made, !has_succeeded));
                rounds.extend(undo.map(|undo| Round::from([(None, vec![undo])])));
                continue;
            }
            let (mut by_wave, mut beyond) =
                (BTreeMap::<usize, Round>::new(), WayBack { needs_yes: false, ..way });
            for (n, item) in self.items.iter().enumerate() {
                let (mut own, is_asked) = (
                    WayBack { needs_yes: false, ..way },
                    !has_succeeded || item.state != ItemState::Succeeded,
                );
                let mut undos = Vec::from_iter(
                    item.writes
                        .iter()
                        .rev()
                        .filter_map(|(at, made)| own.pass(&self.plan.block[*at], *made, is_asked)),
                );
                if let Some(first) = undos.first_mut() {
                    first.1 |= way.needs_yes;
                    by_wave.entry(item.wave).or_default().insert(Some(n), undos);
                }
                beyond = WayBack {
                    is_closed: beyond.is_closed || own.is_closed,
                    needs_yes: beyond.needs_yes || own.needs_yes,
                };
            }
            self.seen.extend((by_wave.len() > 1).then_some("undo in several waves"));
            self.seen.extend(
                (has_succeeded && !by_wave.is_empty()).then_some("undo of failed items only"),
            );
            way = WayBack {
                needs_yes: beyond.needs_yes || (way.needs_yes && by_wave.is_empty()),
                ..beyond
            };
            rounds.extend(by_wave.into_values().rev());
        }
        self.seen.extend(way.is_closed.then_some("point of no return"));
        self.seen.extend(
            rounds.iter().flat_map(Round::values).flatten().any(|undo| undo.1).then_some("caution"),
        );
        self.seen.extend(rounds.is_empty().then_some("nothing to undo"));
        (!rounds.is_empty()).then_some(rounds)
    }
}

/// What has been passed, going from the newest write to the oldest.
#[derive(Clone, Copy, Default)]
struct WayBack {
    is_closed: bool,
    needs_yes: bool,
}

impl WayBack {
    fn pass(&mut self, step: &Step, made: Made, is_asked: bool) -> Option<(String, bool)> {
        let is_final = step.is_grave && !step.has_undo;
        self.is_closed |= is_final && made == Made::Yes;
        self.needs_yes |= is_final && made == Made::Partly;
        let is_undone = is_asked && step.has_undo && made == Made::Yes && !self.is_closed;
        is_undone.then(|| (format!("un{}", step.id), std::mem::take(&mut self.needs_yes)))
    }
}

fn note(writes: &mut Writes, at: usize, step: &Step, fate: Fate) {
    if step.writes && fate != Fate::IsDenied {
        writes.insert(at, if fate == Fate::Works { Made::Yes } else { Made::Partly });
    }
}

fn share(plan: &Plan, size: Size) -> usize {
    match size {
        Size::Count(count) => count,
        Size::Percent(percent) => plan.items * percent / 100,
    }
}
