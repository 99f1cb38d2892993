//! A slab whose memory follows the number of live entries.
//!
//! The `slab` crate keeps one array, which a single entry at a high index pins whole. This one is
//! made of pages, each freed when its last entry goes. An entry never moves, so keys stay valid.

use std::ops::{Index, IndexMut};

const PAGE: usize = u64::BITS as usize;
/// The empty pages whose memory is kept, so that a steady load allocates nothing.
const SPARE_PAGES: usize = 4;

type Entries<T> = Box<[Option<T>; PAGE]>;

#[derive(Debug)]
struct Page<T> {
    /// A bit for each entry in use.
    occupied: u64,
    /// `None` while no entry is in use.
    entries: Option<Entries<T>>,
}

/// A table that chooses its own keys. It allocates 64 entries at a time.
#[derive(Debug)]
pub struct Slab<T> {
    pages: Vec<Page<T>>,
    /// The pages that are not full.
    open: Vec<u32>,
    spare: Vec<Entries<T>>,
    len: usize,
}

impl<T> Slab<T> {
    /// An empty slab, which has not allocated.
    pub const fn new() -> Self {
        Self {
            pages: Vec::new(),
            open: Vec::new(),
            spare: Vec::new(),
            len: 0,
        }
    }

    /// The number of entries.
    #[inline]
    pub fn len(&self) -> usize {
        self.len
    }

    /// Whether there is no entry.
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    /// The number of entries that memory is held for.
    pub fn capacity(&self) -> usize {
        let in_use = self.pages.iter().filter(|page| page.entries.is_some());
        (in_use.count() + self.spare.len()) * PAGE
    }

    /// A number above every key in use.
    pub fn key_limit(&self) -> usize {
        self.pages.len() * PAGE
    }

    /// The key that the next [`insert`](Self::insert) returns.
    #[inline]
    pub fn vacant_key(&self) -> usize {
        self.open.last().map_or(self.key_limit(), |&page| {
            page as usize * PAGE + self.pages[page as usize].occupied.trailing_ones() as usize
        })
    }

    /// Adds an entry, and returns its key.
    #[inline(always)]
    pub fn insert(&mut self, value: T) -> usize {
        let index = self.open.last().copied().unwrap_or_else(|| self.add_page()) as usize;
        let page = &mut self.pages[index];
        let slot = page.occupied.trailing_ones() as usize % PAGE;
        let new_entries = || self.spare.pop().unwrap_or_else(allocate);
        page.entries.get_or_insert_with(new_entries)[slot].get_or_insert(value);
        page.occupied |= 1 << slot;
        if page.occupied == u64::MAX {
            self.open.pop();
        }
        self.len += 1;
        index * PAGE + slot
    }

    #[cold]
    fn add_page(&mut self) -> u32 {
        let index = self.pages.len() as u32;
        self.open.push(index);
        self.pages.push(Page {
            occupied: 0,
            entries: None,
        });
        index
    }

    /// Takes an entry out. Panics if there is none at `key`.
    #[inline(always)]
    pub fn remove(&mut self, key: usize) -> T {
        let page = &mut self.pages[key / PAGE];
        let entry = page.entries.as_mut().and_then(|all| all[key % PAGE].take());
        let entry = entry.expect("the key is in use");
        if page.occupied == u64::MAX {
            self.open.push((key / PAGE) as u32);
        }
        page.occupied &= !(1 << (key % PAGE));
        self.len -= 1;
        if page.occupied == 0 {
            self.release_page(key / PAGE);
        }
        entry
    }

    fn release_page(&mut self, page: usize) {
        let entries = self.pages[page].entries.take();
        if self.spare.len() < SPARE_PAGES {
            self.spare.extend(entries);
        }
        if self.len == 0 && self.pages.len() > SPARE_PAGES {
            (self.pages, self.open) = (Vec::new(), Vec::new());
        }
    }

    /// The entry at `key`, if there is one.
    #[inline]
    pub fn get(&self, key: usize) -> Option<&T> {
        self.pages.get(key / PAGE)?.entries.as_ref()?[key % PAGE].as_ref()
    }

    /// The entry at `key`, if there is one.
    #[inline]
    pub fn get_mut(&mut self, key: usize) -> Option<&mut T> {
        self.pages.get_mut(key / PAGE)?.entries.as_mut()?[key % PAGE].as_mut()
    }

    /// The entries, in the order of their keys.
    pub fn iter(&self) -> impl Iterator<Item = &T> {
        let pages = self.pages.iter().filter_map(|page| page.entries.as_deref());
        pages.flatten().flatten()
    }

    /// The entries, in the order of their keys.
    pub fn iter_mut(&mut self) -> impl Iterator<Item = &mut T> {
        let pages = self.pages.iter_mut();
        let pages = pages.filter_map(|page| page.entries.as_deref_mut());
        pages.flatten().flatten()
    }
}

#[cold]
fn allocate<T>() -> Entries<T> {
    Box::new([const { None }; PAGE])
}

impl<T> Default for Slab<T> {
    fn default() -> Self {
        Self::new()
    }
}

impl<T> Index<usize> for Slab<T> {
    type Output = T;

    #[inline]
    fn index(&self, key: usize) -> &T {
        self.get(key).expect("the key is in use")
    }
}

impl<T> IndexMut<usize> for Slab<T> {
    #[inline]
    fn index_mut(&mut self, key: usize) -> &mut T {
        self.get_mut(key).expect("the key is in use")
    }
}
