//! Playing a run with its children, one after another, and then with the run that undoes it.

use std::iter::Peekable;

use runbooks_record::rehearsal::{Cue, Fate, Rehearsal};
use runbooks_record::{Finding, Problem, text};

use super::Taken;
use super::player::{PERSON, Player, invalid};
use crate::{Applied, Circumstances, Effect, Event, Move, PieceKind, Run, State};

/// Children that need no cue cost time all the same.
const MOST_RUNS: usize = 2_000;

pub(super) struct Family<'a> {
    rehearsal: &'a Rehearsal,
    cues: Peekable<Box<dyn Iterator<Item = &'a Cue> + 'a>>,
    runs: usize,
    taken: Taken,
}

impl<'a> Family<'a> {
    pub(super) fn play(mut player: Player, rehearsal: &'a Rehearsal) -> Result<Taken, Finding> {
        let cues = rehearsal
            .script
            .iter()
            .flat_map(|cue| std::iter::repeat_n(cue, cue.times.unwrap_or(1) as usize));
        let cues = (Box::new(cues) as Box<dyn Iterator<Item = _>>).peekable();
        let mut family = Self { rehearsal, cues, runs: 0, taken: Taken::new() };
        family.follow(&mut player)?;
        // A cue that is left over says more than the outcome does.
        let conclusion = player.check_end(rehearsal);
        let mut undo = None;
        if player.run.is_undo_due()
            || (family.cues.peek().is_some() && player.run.check_undo().is_ok())
        {
            let undo = undo.insert(family.begin_undo(&mut player).map_err(family.at_end())?);
            family.follow(undo)?;
        }
        let last = undo.as_mut().unwrap_or(&mut player);
        if let Some(cue) = family.cues.next() {
            return Err(at(cue.span.clone())(last.misfit(cue)));
        }
        conclusion.and_then(|()| check_undoable(&last.run, rehearsal)).map_err(family.at_end())?;
        Ok(family.taken)
    }

    /// Until the run halts, and the next cue is not a person's word on that.
    fn follow(&mut self, player: &mut Player) -> Result<(), Finding> {
        let mut resting = Vec::new();
        loop {
            player.open_gate().map_err(self.at_end())?;
            self.close_released(player, &mut resting).map_err(self.at_end())?;
            if matches!(player.run.effect(), Effect::Roll) {
                self.play_items(player, &mut resting)?;
                continue;
            }
            let is_halted = matches!(player.run.effect(), Effect::Halt);
            match self.cues.next_if(|cue| !is_halted || is_word_on(&player.run, cue)) {
                Some(cue) => player.take(cue).map_err(at(cue.span.clone()))?,
                None if is_halted => break,
                None => return Err(self.at_end()(player.lacking_cue())),
            }
        }
        let run = &player.run;
        self.taken
            .extend(run.routes_taken().iter().map(|(step, route)| (step.clone(), Some(*route))));
        for piece in run.pieces_done() {
            if let PieceKind::Undo(write) = &piece.kind {
                self.taken.insert((write.clone(), None));
            }
        }
        player.resting = resting;
        Ok(())
    }

    /// Starts all that may start together, as a driver would, and then plays each in turn.
    fn play_items(
        &mut self,
        parent: &mut Player,
        resting: &mut Vec<Player>,
    ) -> Result<(), Finding> {
        let mut started = Vec::new();
        while let Ok(Move::StartItem(due)) = parent.run.next(parent.now, &Circumstances::default())
        {
            let (item, run) =
                (due.item, due.run.map_or_else(|| format!("item{}", self.runs + 1), String::from));
            started.push(self.start_item(parent, item, run, resting).map_err(self.at_end())?);
        }
        if started.is_empty() {
            return Err(self.at_end()(parent.lacking_cue()));
        }
        for mut child in started {
            match parent.run.is_winding_down() {
                true => child
                    .send(&Event::Interrupted { cause: crate::Cause::ParentStopped })
                    .map_err(self.at_end())?,
                false => self.follow(&mut child)?,
            }
            parent.hear_of(&child).map_err(self.at_end())?;
            resting.extend((child.run.state() != State::Ended).then_some(child));
        }
        Ok(())
    }

    fn start_item(
        &mut self,
        parent: &mut Player,
        item: usize,
        run: String,
        resting: &mut Vec<Player>,
    ) -> Result<Player, Problem> {
        let earlier = resting.extract_if(.., |child| child.run.start().run == run).next();
        match (self.link(parent, &Event::ItemStarted { item, run })?, earlier) {
            (Some(child), _) => Ok(child),
            (None, Some(mut child)) => child.resume().map(|()| child),
            (None, None) => Err(parent.lacking_cue()),
        }
    }

    fn link(&mut self, player: &mut Player, event: &Event) -> Result<Option<Player>, Problem> {
        self.runs += 1;
        if self.runs > MOST_RUNS {
            return Err(Problem::new(
                "this is past the limit of 2,000 child runs in a rehearsal",
                "give it fewer items",
            ));
        }
        match player.run.apply(player.now, event).map_err(invalid)? {
            Applied::Linked(start) => Player::begin(*start, player.now).map(Some),
            _ => Ok(None),
        }
    }

    fn close_released(
        &mut self,
        parent: &mut Player,
        resting: &mut Vec<Player>,
    ) -> Result<(), Problem> {
        resting.append(&mut parent.resting);
        for (run, ending) in parent.run.unsettled_children() {
            let Some(ending) = ending else { continue };
            for mut child in resting.extract_if(.., |child| child.run.start().run == run) {
                child.send(&ending)?;
                self.close_released(&mut child, &mut Vec::new())?;
                parent.hear_of(&child)?;
            }
        }
        Ok(())
    }

    fn begin_undo(&mut self, player: &mut Player) -> Result<Player, Problem> {
        if player.run.state() != State::Ended {
            player.send(&Event::Aborted { by: PERSON.into(), reason: None })?;
            self.close_released(player, &mut Vec::new())?;
        }
        let begun = self.link(
            player,
            &Event::UndoStarted { run: "undo".into(), by: PERSON.into(), caution: None },
        )?;
        begun.ok_or_else(|| player.lacking_cue())
    }

    fn at_end(&self) -> impl FnOnce(Problem) -> Finding + use<> {
        at(self.rehearsal.span.clone())
    }
}

pub(super) fn at(span: std::ops::Range<usize>) -> impl FnOnce(Problem) -> Finding {
    |why| Finding::error("rehearsal", span, why.message, why.fix)
}

/// For a child, the cue must name its item, or else it could be the next item's. Its parent resumes it.
fn is_word_on(run: &Run, cue: &Cue) -> bool {
    let item = run.start().parent.as_ref().map(|parent| &parent.item);
    let is_for_parent =
        item.is_some() && (cue.outcome == Some(Fate::Resume) || run.state() != State::InDoubt);
    run.state() != State::Ended
        && cue.step == run.position()
        && cue.outcome.is_some()
        && cue.item.as_ref() == item
        && !is_for_parent
}

fn check_undoable(run: &Run, rehearsal: &Rehearsal) -> Result<(), Problem> {
    match (&rehearsal.undoable, run.undoable()) {
        (Some(expected), left) if *expected != left => {
            let message = format!(
                "what is left to undo is [{}], and not [{}]",
                left.join(", "),
                text::excerpt(&expected.join(", "))
            );
            Err(Problem::new(message, "mend the runbook, or `undoable`"))
        }
        _ => Ok(()),
    }
}
