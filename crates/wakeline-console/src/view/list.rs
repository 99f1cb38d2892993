//! A list of tasks in groups: by the place of their spawn, or by the resource that they wait on.

use std::cmp::Reverse;
use std::collections::HashSet;
use std::time::Duration;

use ratatui::Frame;
use ratatui::layout::{Constraint, Layout, Rect};
use ratatui::style::{Style, Stylize};
use ratatui::text::Line;

use crate::text::{count, duration, number, tail};

/// A group that has not been opened shows this many of its tasks.
const FOLDED: usize = 4;

pub(super) type Groups = Vec<Group>;

pub(super) struct Group {
    title: String,
    /// A resource's. A place has none, and shows its tasks' totals.
    state: Option<String>,
    rows: Vec<Row>,
}

pub(super) struct Row {
    pub(super) id: u64,
    pub(super) title: String,
    pub(super) state: String,
    pub(super) waited: Option<Duration>,
    pub(super) polls: u64,
    pub(super) busy: Duration,
    pub(super) detail: String,
    pub(super) is_warned: bool,
    /// It runs, is stranded, or contends for something.
    pub(super) is_unusual: bool,
    /// What a filter looks through, in lower case.
    pub(super) searched: String,
}

impl Group {
    pub(super) fn new(title: String, state: Option<String>, rows: Vec<Row>) -> Self {
        Self { title, state, rows }
    }
}

#[derive(Clone, Copy, Default, PartialEq)]
pub(super) enum Sort {
    #[default]
    Waited,
    Polls,
    Busy,
    Id,
}

impl Sort {
    fn next(self) -> Self {
        match self {
            Self::Waited => Self::Polls,
            Self::Polls => Self::Busy,
            Self::Busy => Self::Id,
            Self::Id => Self::Waited,
        }
    }

    /// The largest figure comes first, or else the lowest id.
    fn key(self, figures: Figures) -> (Reverse<u128>, u64) {
        let figure = match self {
            Self::Waited => figures.waited.unwrap_or_default().as_nanos(),
            Self::Polls => figures.polls.into(),
            Self::Busy => figures.busy.as_nanos(),
            Self::Id => 0,
        };
        (Reverse(figure), figures.id)
    }
}

/// A task's, or a group's: its lowest id, its longest wait, and its sums.
#[derive(Clone, Copy)]
struct Figures {
    id: u64,
    waited: Option<Duration>,
    polls: u64,
    busy: Duration,
}

impl Figures {
    fn of(row: &Row) -> Self {
        let &Row {
            id,
            waited,
            polls,
            busy,
            ..
        } = row;
        Self {
            id,
            waited,
            polls,
            busy,
        }
    }

    fn and(self, other: Self) -> Self {
        Self {
            id: self.id.min(other.id),
            waited: self.waited.max(other.waited),
            polls: self.polls.saturating_add(other.polls),
            busy: self.busy.saturating_add(other.busy),
        }
    }
}

/// One line of the list. The first field is an index into the groups.
#[derive(Clone, Copy)]
enum Entry {
    /// With the number of tasks that pass the filter, and their figures.
    Heading(usize, usize, Figures),
    /// With an index into the group's rows.
    Task(usize, usize),
    /// With the number of tasks that are folded away.
    More(usize, usize),
}

#[derive(Default)]
pub(super) struct List {
    groups: Groups,
    sort: Sort,
    pub(super) filter: String,
    /// The titles of the groups that show all their tasks.
    opened: HashSet<String>,
    entries: Vec<Entry>,
    selected: usize,
    first_shown: usize,
}

impl List {
    /// The selection stays on its task or group, except at the top, where it stays at the top.
    pub(super) fn replace(&mut self, groups: Groups) {
        let selection = self.entries.get(self.selected).map(|&entry| {
            let (title, task) = self.identify(entry);
            (title.to_owned(), task)
        });
        self.groups = groups;
        self.arrange();
        if let Some((title, task)) = selection.filter(|_| self.selected > 0) {
            let is_same = |&entry: &Entry| self.identify(entry) == (&title, task);
            self.selected = (self.entries.iter().position(is_same)).unwrap_or(self.selected);
        }
    }

    /// The title of an entry's group, and what tells the entry from the group's others.
    fn identify(&self, entry: Entry) -> (&str, Option<u64>) {
        let (group, task) = match entry {
            Entry::Heading(group, ..) => (group, None),
            Entry::Task(group, row) => (group, Some(self.groups[group].rows[row].id)),
            Entry::More(group, _) => (group, Some(u64::MAX)),
        };
        (&self.groups[group].title, task)
    }

    pub(super) fn sort_by_next(&mut self) {
        (self.sort, self.selected) = (self.sort.next(), 0);
        self.arrange();
    }

    pub(super) fn edit_filter(&mut self, edit: impl FnOnce(&mut String)) {
        edit(&mut self.filter);
        self.selected = 0;
        self.arrange();
    }

    pub(super) fn move_by(&mut self, lines: isize) {
        let last = self.entries.len().saturating_sub(1);
        self.selected = self.selected.saturating_add_signed(lines).min(last);
    }

    /// Returns the selected task. On any other line, it opens or folds the group.
    pub(super) fn enter(&mut self) -> Option<u64> {
        match *self.entries.get(self.selected)? {
            Entry::Task(group, row) => return Some(self.groups[group].rows[row].id),
            Entry::Heading(group, ..) | Entry::More(group, _) => {
                let title = &self.groups[group].title;
                if !self.opened.remove(title) {
                    self.opened.insert(title.clone());
                }
            }
        }
        self.arrange();
        None
    }

    /// Filters, sorts and folds. Tasks that a warning names come first, and so do their groups.
    /// By the time waited, so do the unusual ones, and the resources that have most waiters.
    fn arrange(&mut self) {
        let filter = self.filter.to_lowercase();
        let mut shown = Vec::new();
        for (index, Group { title, state, rows }) in self.groups.iter().enumerate() {
            let whole = title.to_lowercase().contains(&filter);
            let passes = |(_, row): &(usize, &Row)| whole || row.searched.contains(&filter);
            let passing = rows.iter().enumerate().filter(passes);
            let figures = passing.clone().map(|(_, row)| Figures::of(row));
            let Some(total) = figures.reduce(Figures::and) else {
                continue;
            };
            let by_wait = self.sort == Sort::Waited;
            let key = |row: &Row| {
                (
                    (!row.is_warned, !(by_wait && row.is_unusual)),
                    self.sort.key(Figures::of(row)),
                )
            };
            let mut order: Vec<_> = passing.map(|(index, row)| (key(row), index)).collect();
            let passed = order.len();
            if passed > FOLDED + 1 && !self.opened.contains(title) {
                order.select_nth_unstable(FOLDED);
                order.truncate(FOLDED);
            }
            order.sort_unstable();

            let mut entries = vec![Entry::Heading(index, passed, total)];
            entries.extend(order.iter().map(|&(_, row)| Entry::Task(index, row)));
            entries.extend((passed > order.len()).then(|| Entry::More(index, passed - FOLDED)));
            let ((is_calm, _), _) = order[0];
            let waiters = if by_wait && state.is_some() {
                passed
            } else {
                0
            };
            shown.push(((is_calm, Reverse(waiters), self.sort.key(total)), entries));
        }
        shown.sort_by_key(|(key, _)| *key);
        self.entries = shown.into_iter().flat_map(|(_, entries)| entries).collect();
        self.move_by(0);
    }

    /// Draws only the lines in sight. `detail` heads the last column, and `empty` is shown in the
    /// place of no line at all.
    pub(super) fn draw(&mut self, frame: &mut Frame, area: Rect, detail: &str, empty: &str) {
        let columns = columns(area);
        let mut lines = area.rows();
        let Some(head) = lines.next() else { return };
        let mark = |name, sort| format!("{}{name}", if self.sort == sort { "▾" } else { "" });
        let names = [
            format!(" {}", mark("TASK", Sort::Id)),
            "STATE".into(),
            mark("WAITED", Sort::Waited),
            mark("POLLS", Sort::Polls),
            mark("BUSY", Sort::Busy),
            detail.into(),
        ];
        draw_cells(frame, head, &columns, names);
        frame.buffer_mut().set_style(head, Style::new().bold());

        let height = usize::from(area.height) - 1;
        let lowest = (self.selected + 1).saturating_sub(height);
        let highest = self.selected.min(self.entries.len().saturating_sub(height));
        self.first_shown = self.first_shown.min(highest).max(lowest);
        for (line, index) in lines.by_ref().zip(self.first_shown..self.entries.len()) {
            let style = self.draw_entry(frame, line, &columns, self.entries[index]);
            let is_selected = index == self.selected;
            let style = if is_selected { style.reversed() } else { style };
            frame.buffer_mut().set_style(line, style);
        }
        if let Some(line) = area.rows().nth(1).filter(|_| self.entries.is_empty()) {
            let is_filtered = !self.groups.is_empty();
            let text = if is_filtered {
                "Nothing matches the filter."
            } else {
                empty
            };
            frame.render_widget(text.dim(), line);
        }
    }

    fn draw_entry(&self, frame: &mut Frame, line: Rect, columns: &Columns, entry: Entry) -> Style {
        let cells = |title, state, figures: Figures, detail| {
            let waited = figures.waited.map(duration).unwrap_or_default();
            let (polls, busy) = (number(figures.polls), duration(figures.busy));
            [title, state, waited, polls, busy, detail]
        };
        match entry {
            Entry::Heading(group, tasks, figures) => {
                let Group { title, state, .. } = &self.groups[group];
                if let Some(state) = state {
                    let state = if state.is_empty() {
                        state
                    } else {
                        &format!(", {state}")
                    };
                    frame
                        .render_widget(format!("{title}{state}: {}", count(tasks, "waiter")), line);
                } else {
                    let tasks = count(tasks, "task");
                    draw_cells(
                        frame,
                        line,
                        columns,
                        cells("".into(), "".into(), figures, tasks),
                    );
                    let width = columns[0].union(columns[1]).width;
                    frame.render_widget(&*tail(title, width.into()), Rect { width, ..line });
                }
                Style::new().cyan()
            }
            Entry::Task(group, row) => {
                let row = &self.groups[group].rows[row];
                let title = format!("{} {}", if row.is_warned { "!" } else { " " }, row.title);
                let detail = match self.groups[group].state {
                    Some(_) => tail(&row.detail, columns[5].width.into()).into(),
                    None => row.detail.clone(),
                };
                let cells = cells(title, row.state.clone(), Figures::of(row), detail);
                draw_cells(frame, line, columns, cells);
                if row.is_warned {
                    Style::new().red()
                } else {
                    Style::new()
                }
            }
            Entry::More(_, tasks) => {
                frame.render_widget(format!("  and {tasks} more"), line);
                Style::new().dim()
            }
        }
    }
}

type Columns = [Rect; 6];

fn columns(area: Rect) -> Columns {
    use Constraint::{Fill, Length};
    let widths = [Fill(4), Length(8), Length(7), Length(6), Length(6), Fill(5)];
    Layout::horizontal(widths).spacing(1).areas(area)
}

/// The three figures are aligned to the right. Text that is cut says so.
fn draw_cells(frame: &mut Frame, line: Rect, columns: &Columns, cells: [String; 6]) {
    for (index, (column, text)) in columns.iter().zip(cells).enumerate() {
        let text = Line::from(text);
        let text = if (2..5).contains(&index) {
            text.right_aligned()
        } else {
            text
        };
        let mut cell = column.intersection(line);
        if text.width() > cell.width.into() {
            frame.render_widget(Line::from("…").right_aligned(), cell);
            cell.width = cell.width.saturating_sub(1);
        }
        frame.render_widget(text, cell);
    }
}
