//! Sets of needs that share memory, so that a block pays for the places that it touches and next to
//! nothing for the spilled words that live through it.

use std::rc::Rc;

use smallvec::SmallVec;

use super::Cell;
use crate::{OperandId, Word};

const PAGE: usize = 32;

/// A word that some place must hold.
#[derive(Clone, Copy)]
pub(super) struct Need {
    pub word: Word,
    /// One source that depends on it, to blame if it fails.
    pub source: OperandId,
}

/// The needs of one place, each for a different word.
type PlaceNeeds = SmallVec<[Need; 2]>;

/// The needs of consecutive places.
#[derive(Default)]
struct Page {
    places: [PlaceNeeds; PAGE],
    /// No word in the places has a higher number.
    newest: u32,
}

impl Clone for Page {
    fn clone(&self) -> Self {
        let places = std::array::from_fn(|offset| PlaceNeeds::from_slice(&self.places[offset]));
        Self { places, newest: self.newest }
    }
}

impl Page {
    fn needs(&self) -> impl Iterator<Item = (usize, Need)> {
        let places = self.places.iter().enumerate();
        places.flat_map(|(offset, needs)| needs.iter().map(move |&need| (offset, need)))
    }

    fn has(&self, offset: usize, word: Word) -> bool {
        self.places[offset].iter().any(|need| need.word == word)
    }

    fn insert(&mut self, offset: usize, need: Need) {
        if need.word.is_defined() && !self.has(offset, need.word) {
            self.places[offset].push(need);
            self.newest = self.newest.max(need.word.0);
        }
    }
}

/// The needs at one point, in pages that are copied when first written.
#[derive(Clone, Default)]
pub(super) struct Needs {
    /// Sorted by page number.
    pages: Vec<(usize, Rc<Page>)>,
}

/// The page number and the offset of a place.
fn locate(place: Cell) -> (usize, usize) {
    let index = place.index();
    (index / PAGE, index % PAGE)
}

impl Needs {
    fn find(&self, number: usize) -> Result<usize, usize> {
        self.pages.binary_search_by_key(&number, |&(number, _)| number)
    }

    /// Any one need.
    pub fn first(&self) -> Option<&Need> {
        self.pages.iter().flat_map(|(_, page)| &page.places).flatten().next()
    }

    /// Adds a need, and returns all those of its place.
    pub fn insert(&mut self, place: Cell, need: Need) -> &[Need] {
        let (number, offset) = locate(place);
        let index = self.find(number).unwrap_or_else(|index| {
            self.pages.insert(index, (number, Rc::default()));
            index
        });
        let page = Rc::make_mut(&mut self.pages[index].1);
        page.insert(offset, need);
        &page.places[offset]
    }

    /// Removes the needs of a place.
    pub fn take(&mut self, place: Cell) -> PlaceNeeds {
        let (number, offset) = locate(place);
        match self.find(number) {
            Ok(index) => std::mem::take(&mut Rc::make_mut(&mut self.pages[index].1).places[offset]),
            Err(_) => PlaceNeeds::new(),
        }
    }

    /// Forgets the pages that have been emptied. One that is shared has not been written.
    pub fn trim(&mut self) {
        self.pages.retain(|(_, page)| Rc::strong_count(page) > 1 || page.needs().next().is_some());
    }

    /// Renames all words at once, dropping those that become undefined. Words before `first` must
    /// keep their names.
    pub fn rename_from(&mut self, first: Word, rename: impl Fn(Word) -> Word) {
        for (_, page) in self.pages.iter_mut().filter(|(_, page)| page.newest >= first.0) {
            let mut renamed = Page::default();
            for (offset, need) in page.needs() {
                renamed.insert(offset, Need { word: rename(need.word), ..need });
            }
            *page = Rc::new(renamed);
        }
    }

    /// Adds all of `other`, and says whether any of it was new.
    pub fn join(&mut self, other: Needs) -> bool {
        let mut grown = false;
        let known = self.pages.len();
        let mut index = 0;
        for (number, theirs) in other.pages {
            while index < known && self.pages[index].0 < number {
                index += 1;
            }
            match self.pages[..known].get_mut(index) {
                Some((found, ours)) if *found == number => grown |= join_pages(ours, theirs),
                _ => self.pages.push((number, theirs)),
            }
        }
        self.pages.sort_by_key(|&(number, _)| number);
        grown || self.pages.len() > known
    }
}

fn join_pages(ours: &mut Rc<Page>, theirs: Rc<Page>) -> bool {
    let covers = |a: &Page, b: &Page| b.needs().all(|(offset, need)| a.has(offset, need.word));
    if Rc::ptr_eq(ours, &theirs) || covers(ours, &theirs) {
        return false;
    }
    if covers(&theirs, ours) {
        *ours = theirs;
    } else {
        let page = Rc::make_mut(ours);
        theirs.needs().for_each(|(offset, need)| page.insert(offset, need));
    }
    true
}
