//! Disjoint sets whose members have offsets.
//!
//! A merge relabels the members that move, where union-find would only link two roots. Allocators
//! ask for a member's group far more often than they merge, and have to visit those members anyway
//! to test for interference. The lists are threaded through one array, so a group allocates nothing.

use std::ops::{Index, IndexMut};

use crate::shared::lists::reset;

/// In place of a group or a member. It is past the end of every array.
const NONE: u32 = u32::MAX;

/// A member's group, and how far its register is after that group's base.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Membership {
    pub group: usize,
    pub offset: isize,
}

/// One member of a known group.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Member {
    pub id: usize,
    pub offset: isize,
}

#[derive(Clone, Copy, Debug)]
struct MemberLink {
    group: u32,
    next: u32,
    offset: i32,
}

/// All its bits are set, so that resetting the links is filling memory with one byte.
const UNGROUPED: MemberLink = MemberLink { group: NONE, next: NONE, offset: -1 };

#[derive(Clone, Debug)]
struct MemberList<D> {
    first: u32,
    last: u32,
    len: u32,
    data: D,
}

/// Groups of numbered members, each in at most one. Indexing by group gives the `D` that the
/// allocator keeps about it.
#[derive(Clone, Debug)]
pub(crate) struct Groups<D> {
    /// By member.
    links: Vec<MemberLink>,
    /// By group.
    lists: Vec<MemberList<D>>,
}

impl<D> Default for Groups<D> {
    fn default() -> Self {
        Self { links: Vec::new(), lists: Vec::new() }
    }
}

impl<D> Groups<D> {
    /// Drops all groups, and makes room for the members below `limit`.
    #[inline]
    pub fn reset(&mut self, limit: usize) {
        reset(&mut self.links, limit, UNGROUPED);
        self.lists.clear();
    }

    /// Makes room for one more member, and returns its number.
    #[inline]
    pub fn add_member(&mut self) -> usize {
        self.links.push(UNGROUPED);
        self.links.len() - 1
    }

    /// Adds an empty group, and returns its number.
    #[inline]
    pub fn add_group(&mut self, data: D) -> usize {
        self.lists.push(MemberList { first: NONE, last: NONE, len: 0, data });
        self.lists.len() - 1
    }

    /// How many groups there are, including those that a merge has emptied.
    #[inline]
    pub fn count(&self) -> usize {
        self.lists.len()
    }

    /// How many members `group` has.
    #[inline]
    pub fn size(&self, group: usize) -> usize {
        self.lists[group].len as usize
    }

    /// The group of `member`. A number past the limit, such as an undefined word's, has none.
    #[inline]
    pub fn of(&self, member: usize) -> Option<Membership> {
        let link = self.links.get(member).filter(|link| link.group != NONE)?;
        Some(Membership { group: link.group as usize, offset: link.offset as isize })
    }

    /// The members of `group`, in the order in which they joined.
    #[inline]
    pub fn members(&self, group: usize) -> impl Iterator<Item = Member> + Clone {
        let mut next = self.lists[group].first as usize;
        std::iter::from_fn(move || {
            let link = self.links.get(next)?;
            let id = std::mem::replace(&mut next, link.next as usize);
            Some(Member { id, offset: link.offset as isize })
        })
    }

    /// Puts `member`, which is in no group, at `offset` in `group`.
    #[inline]
    pub fn insert(&mut self, group: usize, member: usize, offset: isize) {
        debug_assert_eq!(self.of(member), None, "a member is in one list only");
        self.links[member] = MemberLink { group: group as u32, next: NONE, offset: offset as i32 };
        self.append(group, member as u32, member as u32, 1);
    }

    /// Moves all members of `from` to `into`, with the base of `from` at offset `shift`. Combining
    /// their data is left to the caller.
    #[inline]
    pub fn merge(&mut self, into: usize, from: usize, shift: isize) {
        debug_assert_ne!(into, from, "a group cannot move against itself");
        self.relabel(from, into, shift);
        let list = &mut self.lists[from];
        let (first, last, len) = (list.first, list.last, list.len);
        (list.first, list.last, list.len) = (NONE, NONE, 0);
        if len > 0 {
            self.append(into, first, last, len);
        }
    }

    /// Adds `shift` to every offset in `group`, which moves its base that far down.
    pub fn shift(&mut self, group: usize, shift: isize) {
        self.relabel(group, group, shift);
    }

    #[inline]
    fn relabel(&mut self, from: usize, into: usize, shift: isize) {
        let mut next = self.lists[from].first;
        while let Some(link) = self.links.get_mut(next as usize) {
            (link.group, link.offset, next) = (into as u32, link.offset + shift as i32, link.next);
        }
    }

    #[inline]
    fn append(&mut self, group: usize, first: u32, last: u32, len: u32) {
        let list = &mut self.lists[group];
        match self.links.get_mut(list.last as usize) {
            Some(tail) => tail.next = first,
            None => list.first = first,
        }
        (list.last, list.len) = (last, list.len + len);
    }
}

impl<D> Index<usize> for Groups<D> {
    type Output = D;

    #[inline]
    fn index(&self, group: usize) -> &D {
        &self.lists[group].data
    }
}

impl<D> IndexMut<usize> for Groups<D> {
    #[inline]
    fn index_mut(&mut self, group: usize) -> &mut D {
        &mut self.lists[group].data
    }
}
