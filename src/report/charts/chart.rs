//! A chart as panels under a title and a key.
//!
//! In a file they have fixed places. A page gets each as a picture of its own, so that they can flow
//! into a window of any width and keep the size of their text.

use std::io::{self, Write};

use plotters::prelude::*;
use plotters::style::text_anchor::HPos;

use super::series::Symbol;
use super::{Area, Drawn, MARGIN, font, shortened};
use crate::text::Printable;

pub(super) const FILE_WIDTH: u32 = 1080;
const TITLE_HEIGHT: u32 = 68;
const KEY_HEIGHT: u32 = 24;
/// Of a character of the key, generously. SVG has no way to measure text before it is shown.
const CHARACTER_WIDTH: u32 = 8;
const LONGEST_KEY: usize = 60;

#[derive(Clone, Copy)]
pub(super) struct Shape {
    /// How many panels share the width of a file.
    pub across: usize,
    /// The width of a panel on a page.
    pub width: u32,
    pub height: u32,
}

type Panel<'a> = Box<dyn Fn(&Area) -> Drawn + 'a>;

pub(in crate::report) struct Chart<'a> {
    title: String,
    explanation: String,
    key: Vec<(Symbol, String)>,
    shape: Shape,
    panels: Vec<Panel<'a>>,
}

/// A chart for a page. Its pictures are SVG, and the rest is text.
pub(in crate::report) struct Pieces {
    pub title: String,
    pub explanation: String,
    /// Each symbol's picture, and its meaning.
    pub key: Vec<(String, String)>,
    pub panels: Vec<String>,
    pub panel_width: u32,
}

impl<'a> Chart<'a> {
    pub(super) fn new(
        title: &str,
        explanation: &str,
        key: impl IntoIterator<Item = (Symbol, String)>,
        shape: Shape,
    ) -> Self {
        let (title, explanation) = (Printable(title).to_string(), explanation.to_owned());
        let key = key.into_iter().map(|(it, text)| (it, Printable(&text).to_string())).collect();
        Self { title, explanation, key, shape, panels: Vec::new() }
    }

    pub(super) fn panel(&mut self, draw: impl Fn(&Area) -> Drawn + 'a) {
        self.panels.push(Box::new(draw));
    }

    /// Writes it as one picture, on white.
    pub fn write(&self, out: &mut dyn Write) -> io::Result<()> {
        let places = self.key_places();
        let header = places.last().map_or(TITLE_HEIGHT, |&(_, top)| top + KEY_HEIGHT);
        let rows = self.panels.len().div_ceil(self.shape.across);
        let svg = picture((FILE_WIDTH, header + self.shape.height * rows as u32), |area| {
            area.fill(&WHITE)?;
            area.draw_text(&shortened(&self.title, 90), &font(24, HPos::Left), (MARGIN, 24))?;
            area.draw_text(&self.explanation, &font(15, HPos::Left), (MARGIN, 50))?;
            for ((symbol, meaning), &(left, top)) in self.key.iter().zip(&places) {
                symbol.draw(&area.margin(top, 0, left, 0))?;
                let at = ((left + symbol.width() + 6) as i32, (top + Symbol::HEIGHT / 2) as i32);
                area.draw_text(&shortened(meaning, LONGEST_KEY), &font(15, HPos::Left), at)?;
            }
            let areas = area.margin(header, 0, 0, 0).split_evenly((rows.max(1), self.shape.across));
            self.panels.iter().zip(&areas).try_for_each(|(draw, area)| draw(area))
        })?;
        out.write_all(svg.as_bytes())
    }

    /// The top left corner of each part of the key, which runs on into further lines.
    fn key_places(&self) -> Vec<(u32, u32)> {
        let (mut left, mut top) = (MARGIN as u32, TITLE_HEIGHT);
        let place = |(symbol, meaning): &(Symbol, String)| {
            let characters = meaning.chars().count().min(LONGEST_KEY) as u32;
            let width = symbol.width() + CHARACTER_WIDTH * characters + 24;
            if left + width > FILE_WIDTH {
                (left, top) = (MARGIN as u32, top + KEY_HEIGHT);
            }
            left += width;
            (left - width, top)
        };
        self.key.iter().map(place).collect()
    }

    pub fn pieces(&self) -> io::Result<Pieces> {
        let Shape { width, height, .. } = self.shape;
        let key = self.key.iter().map(|(symbol, meaning)| {
            Ok((picture((symbol.width(), Symbol::HEIGHT), |it| symbol.draw(it))?, meaning.clone()))
        });
        let panels = self.panels.iter().map(|draw| picture((width, height), draw));
        Ok(Pieces {
            title: self.title.clone(),
            explanation: self.explanation.clone(),
            key: key.collect::<io::Result<_>>()?,
            panels: panels.collect::<io::Result<_>>()?,
            panel_width: width,
        })
    }
}

fn picture(size: (u32, u32), draw: impl FnOnce(&Area) -> Drawn) -> io::Result<String> {
    let mut svg = String::new();
    let area = SVGBackend::with_string(&mut svg, size).into_drawing_area();
    draw(&area).and_then(|()| area.present()).map_err(io::Error::other)?;
    drop(area);
    Ok(svg)
}
