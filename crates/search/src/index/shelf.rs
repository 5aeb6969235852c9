//! The filters of all files, laid out so that a search need not visit each.
//!
//! Eight filters of one length share a [`Block`], with a byte for each of their bits. So one read from memory answers
//! for eight files, and a changed file still replaces only its own filter.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use super::filter::{Filter, Summary};
use super::grams::Gram;

/// One bit for each of a block's filters.
pub(super) type Lanes = u8;
const LANES: usize = Lanes::BITS as usize;

/// What the index knows of each file, by its revision.
#[derive(Default)]
pub(super) struct Shelf {
    blocks: Vec<Block>,
    places: BTreeMap<u64, Place>,
    /// By the length of their block.
    free_places: BTreeMap<usize, Vec<Place>>,
    filtered: Revisions,
    binaries: BTreeSet<u64>,
}

pub(super) struct Block {
    /// Their number is a power of two.
    rows: Box<[Lanes]>,
    revisions: [Option<u64>; LANES],
}

#[derive(Clone, Copy)]
struct Place {
    block: usize,
    lane: usize,
}

impl Block {
    /// Those of its files that may have the gram.
    pub(super) fn may_have(&self, gram: Gram) -> Lanes {
        self.rows[gram as usize & (self.rows.len() - 1)]
    }
}

impl Shelf {
    pub(super) fn insert(&mut self, revision: u64, summary: &Summary) {
        match summary {
            Summary::Text(filter) => self.insert_filter(revision, filter),
            Summary::Binary => _ = self.binaries.insert(revision),
            Summary::Folder => self.filtered.insert(revision),
            Summary::Unfiltered => {}
        }
    }

    fn insert_filter(&mut self, revision: u64, filter: &Filter) {
        let free = self.free_places.entry(filter.bits()).or_default();
        let place = free.pop().unwrap_or_else(|| {
            let block = self.blocks.len();
            self.blocks.push(Block { rows: vec![0; filter.bits()].into(), revisions: [None; LANES] });
            free.extend((1..LANES).map(|lane| Place { block, lane }));
            Place { block, lane: 0 }
        });
        let block = &mut self.blocks[place.block];
        filter.for_each_set_bit(|bit| block.rows[bit] |= 1 << place.lane);
        block.revisions[place.lane] = Some(revision);
        self.places.insert(revision, place);
        self.filtered.insert(revision);
    }

    /// Gives the bytes that are free again.
    pub(super) fn remove(&mut self, revision: u64) -> usize {
        self.binaries.remove(&revision);
        self.filtered.remove(revision);
        let Some(place) = self.places.remove(&revision) else { return 0 };
        let block = &mut self.blocks[place.block];
        block.rows.iter_mut().for_each(|row| *row &= !(1 << place.lane));
        block.revisions[place.lane] = None;
        self.free_places.entry(block.rows.len()).or_default().push(place);
        block.rows.len() / LANES
    }

    pub(super) fn is_binary(&self, revision: u64) -> bool {
        self.binaries.contains(&revision)
    }

    /// The folders, and the files with a filter that `may_match` does not choose.
    pub(super) fn ruled_out(&self, may_match: impl Fn(&Block) -> Lanes) -> Revisions {
        let mut ruled_out = self.filtered.clone();
        for block in &self.blocks {
            let chosen = may_match(block);
            for lane in (0..LANES).filter(|lane| chosen & (1 << lane) != 0) {
                if let Some(revision) = block.revisions[lane] {
                    ruled_out.remove(revision);
                }
            }
        }
        ruled_out
    }
}

/// A set with one bit for each revision. They are counted from zero, so it stays small.
#[derive(Clone, Default)]
pub(super) struct Revisions(Vec<u64>);

impl Revisions {
    pub(super) fn contains(&self, revision: u64) -> bool {
        let (word, bit) = Self::place(revision);
        self.0.get(word).is_some_and(|word| word & bit != 0)
    }

    pub(super) fn contains_all(&self, mut revisions: Range<u64>) -> bool {
        revisions.all(|revision| self.contains(revision))
    }

    fn insert(&mut self, revision: u64) {
        let (word, bit) = Self::place(revision);
        self.0.resize(self.0.len().max(word + 1), 0);
        self.0[word] |= bit;
    }

    fn remove(&mut self, revision: u64) {
        let (word, bit) = Self::place(revision);
        if let Some(word) = self.0.get_mut(word) {
            *word &= !bit;
        }
    }

    fn place(revision: u64) -> (usize, u64) {
        ((revision / 64) as usize, 1 << (revision % 64))
    }
}
