//! Random operations through the real binary, compared with a model in memory.
//!
//! Operations that run at once may take effect in any order that keeps each connection's own. So the test holds every
//! model that explains all answers and files so far, and fails when none is left. At the end it undoes all history,
//! which shows that each version that was replaced can be recovered.
//!
//! `TOOLCRIB_SEED=7` plays one seed. Races may go differently each time, so a failure also prints its steps.

mod git;
mod model;
mod operation;
mod plan;
mod rewinds;

use std::collections::{BTreeMap, HashSet};
use std::time::{Duration, Instant};
use std::{env, fs, thread};

use serde_json::json;

use self::model::{Model, listing_of};
use self::operation::{Action, Operation, Outcome};
use self::plan::{CONNECTIONS, FOLDERS, Planner, Step};
use super::{count, report};
use crate::support::{Client, World};

const STEPS_SHOWN: usize = 12;

/// Operations that take effect in this order, each with its outcome.
type Sequence = Vec<(Operation, Outcome)>;
type Tally = BTreeMap<&'static str, usize>;

/// What else happened during a step, which allows more outcomes.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Upset {
    None,
    /// An undo or another program may have met a call, and either may have refused.
    Collision,
    /// A kill left half a call, which was then undone.
    CutShort,
}

fn seeds(how_many: usize) -> Vec<u64> {
    match env::var("TOOLCRIB_SEED") {
        Ok(seed) => vec![seed.parse().unwrap()],
        Err(_) => (0..how_many as u64).collect(),
    }
}

#[test]
fn every_acknowledged_write_is_in_the_file_or_can_be_recovered() {
    let seeds = seeds(count(1, 100));
    let mut tally = Tally::new();
    for &seed in &seeds {
        Trial::new(seed, &mut tally).play(count(50, 200));
    }
    report(format_args!("{} seeds: {tally:?}", seeds.len()));
}

struct Trial<'a> {
    clients: Vec<Client>,
    world: World,
    seed: u64,
    planner: Planner,
    /// They agree on the files, and differ in the order of their history.
    models: Vec<Model>,
    call_time: Duration,
    log: Vec<String>,
    tally: &'a mut Tally,
}

impl<'a> Trial<'a> {
    fn new(seed: u64, tally: &'a mut Tally) -> Self {
        let world = World::new();
        for folder in FOLDERS {
            fs::create_dir(world.path(folder)).unwrap();
        }
        let clients = (0..CONNECTIONS).map(|_| Client::start(world.toolcrib(&["serve"]))).collect();
        let (planner, models) = (Planner::new(seed), vec![Model::default()]);
        Self { clients, world, seed, planner, models, call_time: Duration::from_millis(5), log: Vec::new(), tally }
    }

    fn play(mut self, steps: usize) {
        for _ in 0..steps {
            match self.planner.step(&self.models[0]) {
                Step::Alone(operation) => self.alone(operation),
                Step::Crowd { calls, other } => self.crowd(calls, other),
                Step::Kill { calls, answered, delay } => self.kill(calls, answered, delay),
            }
            // Going back through the calls whose order is open keeps the models few.
            while self.models.len() > 1 {
                assert!(self.models.iter().any(Model::has_history), "seed {}: {:?}", self.seed, self.models);
                let operation = if self.planner.random.bool() { Operation::Undo } else { Operation::Skip };
                self.alone(operation);
            }
        }
        while self.models[0].has_history() {
            let can_undo = Operation::Undo.predict(&self.models[0]).is_some();
            self.alone(if can_undo { Operation::Undo } else { Operation::Skip });
        }
        // The real history has to be empty too.
        self.alone(Operation::Skip);
    }

    fn alone(&mut self, operation: Operation) {
        let sequence = if matches!(operation.action(), Action::Tool(..)) {
            let start = Instant::now();
            let sequence = converse(&mut self.clients[self.planner.random.usize(..CONNECTIONS)], vec![operation], 1);
            self.call_time = (self.call_time + start.elapsed()) / 2;
            sequence
        } else {
            let outcome = operation.perform(&self.world);
            vec![(operation, outcome)]
        };
        self.require_explained(&[sequence], Upset::None);
    }

    fn crowd(&mut self, calls: Vec<Vec<Operation>>, other: Operation) {
        // Calls wait for each other. Against an undo or another program, either side may notice and refuse.
        let may_collide = !matches!(other.action(), Action::Tool(..));
        let is_quick = matches!(other.action(), Action::Outside(_));
        let delay = self.call_time.mul_f64(3.0 * self.planner.random.f64());
        let (call_delay, other_delay) = if is_quick { (Duration::ZERO, delay) } else { (delay, Duration::ZERO) };
        let sequences = thread::scope(|scope| {
            let mut threads = Vec::new();
            for (client, calls) in self.clients.iter_mut().zip(calls) {
                threads.push(scope.spawn(move || {
                    thread::sleep(call_delay);
                    converse(client, calls, usize::MAX)
                }));
            }
            thread::sleep(other_delay);
            let outcome = other.perform(&self.world);
            let mut sequences: Vec<_> = threads.into_iter().map(|thread| thread.join().unwrap()).collect();
            sequences.push(vec![(other, outcome)]);
            sequences
        });
        self.require_explained(&sequences, if may_collide { Upset::Collision } else { Upset::None });
    }

    fn kill(&mut self, calls: Vec<Operation>, answered: usize, delay: f64) {
        let mut victim = self.clients.remove(0);
        let sequences = [converse(&mut victim, calls, answered)];
        thread::sleep(self.call_time.mul_f64(delay));
        victim.server.kill().unwrap();
        drop(victim);
        self.clients.push(Client::start(self.world.toolcrib(&["serve"])));
        let mut upset = Upset::None;
        if self.explanations(&sequences, upset).is_empty() {
            // Half a call is on the disk, and undoing it has to leave a state that the model knows.
            let outcome = Operation::Undo.perform(&self.world);
            self.log.push(format!("the next step was cut short, and undoing it was {outcome:?}"));
            *self.tally.entry("cut short").or_default() += 1;
            upset = Upset::CutShort;
        }
        self.require_explained(&sequences, upset);
    }

    fn explanations(&self, sequences: &[Sequence], upset: Upset) -> Vec<Model> {
        let sequences: Vec<&[_]> = sequences.iter().map(Vec::as_slice).collect();
        let mut ends = Vec::new();
        for model in &self.models {
            explore(model, &sequences, upset == Upset::Collision, &mut ends);
        }
        if upset == Upset::CutShort {
            ends = ends.into_iter().flat_map(Model::with_any_links_cut).collect();
        }
        let real = listing_of(&self.world);
        let fitting = ends.into_iter().filter(|model| model.listing() == real);
        let fitting: HashSet<Model> = fitting.map(Model::normalized).collect();
        fitting.into_iter().collect()
    }

    fn require_explained(&mut self, sequences: &[Sequence], upset: Upset) {
        let lines: Vec<_> = sequences.iter().map(|sequence| format!("{sequence:?}")).collect();
        self.log.push(lines.join("\n  beside "));
        let models = self.explanations(sequences, upset);
        assert!(
            !models.is_empty(),
            "seed {}: no order of the last step explains its answers and the files.\n{}\nbefore: {:?}\nafter:  {:?}",
            self.seed,
            self.log[self.log.len().saturating_sub(STEPS_SHOWN)..].join("\n"),
            self.models[0].listing(),
            listing_of(&self.world),
        );
        self.models = models;
        for (_, outcome) in sequences.iter().flatten() {
            let kind = match outcome {
                Outcome::Done => "done",
                Outcome::Refused(_) => "refused",
                Outcome::Unknown => "killed",
            };
            *self.tally.entry(kind).or_default() += 1;
        }
    }
}

/// Sends all calls at once, and waits for at most `answers` answers.
fn converse(client: &mut Client, calls: Vec<Operation>, answers: usize) -> Sequence {
    let mut ids = Vec::new();
    for call in &calls {
        let Action::Tool(name, arguments) = call.action() else { panic!("{call:?} is no call of a tool") };
        ids.push(client.send("tools/call", json!({"name": name, "arguments": arguments})));
    }
    let mut sequence: Sequence = calls.into_iter().map(|call| (call, Outcome::Unknown)).collect();
    let mut awaited = answers.min(ids.len());
    while awaited > 0 {
        let message = client.receive();
        let Some(place) = ids.iter().position(|id| message["id"] == *id) else { continue };
        let is_done = message["result"]["isError"] == false;
        let refusal = || Outcome::Refused(message["result"]["content"][0]["text"].to_string());
        sequence[place].1 = if is_done { Outcome::Done } else { refusal() };
        awaited -= 1;
    }
    sequence
}

/// Adds to `ends` the result of each interleaving in which every operation has the outcome that it really had.
fn explore(model: &Model, sequences: &[&[(Operation, Outcome)]], may_collide: bool, ends: &mut Vec<Model>) {
    if sequences.iter().all(|sequence| sequence.is_empty()) {
        ends.push(model.clone());
    }
    for (index, sequence) in sequences.iter().enumerate() {
        let Some(((operation, outcome), later)) = sequence.split_first() else { continue };
        let mut rest = sequences.to_vec();
        rest[index] = later;
        let predicted = operation.predict(model);
        let (may_be_done, may_be_refused) = match outcome {
            Outcome::Done => (true, false),
            // The model does not follow what each conversation has seen of a file.
            Outcome::Refused(why) if why.contains("has changed since you last saw it") => (false, true),
            Outcome::Refused(_) => (false, may_collide || predicted.is_none()),
            Outcome::Unknown => (true, true),
        };
        if may_be_refused {
            explore(model, &rest, may_collide, ends);
        }
        if may_be_done && let Some(next) = &predicted {
            explore(next, &rest, may_collide, ends);
        }
    }
}
