// A sentence with its marks. As on the server, offsets count code points, not UTF-16 units.

const DOUBTFUL = 0.7;
const HUES = [255, 150, 60, 340, 195, 300, 105, 25, 225, 170];
const WORD = /^[\p{L}\p{M}\p{N}\u200c\u200d]/u;
const RIGHT_TO_LEFT = /[\p{sc=Arabic}\p{sc=Hebrew}\p{sc=Syriac}\p{sc=Thaana}]/gu;
const graphemes = new Intl.Segmenter();

/** An element. Strings among `children` stay text. */
export function element(name, properties = {}, ...children) {
  const made = Object.assign(document.createElement(name), properties);
  made.append(...children);
  return made;
}

export function coloured(node, typeNumber) {
  node.style.setProperty("--hue", HUES[Math.max(typeNumber, 0) % HUES.length]);
  return node;
}

/** By most of the letters: an Urdu sentence may well begin with a Latin name. */
export function directionOf(text) {
  const count = (pattern) => text.match(pattern)?.length ?? 0;
  return 2 * count(RIGHT_TO_LEFT) > count(/\p{L}/gu) ? "rtl" : "ltr";
}

/** Each letter with its signs, or each whole emoji. */
function lettersOf(text) {
  let end = 0;
  return Array.from(graphemes.segment(text), ({ segment }) => {
    const start = end;
    end += [...segment].length;
    return { start, end, text: segment, isWord: WORD.test(segment), isSpace: !segment.trim() };
  });
}

/** What is saved must be what is drawn, and only whole letters can be drawn. */
export function onWholeLetters(text, ents) {
  const edges = [0, ...lettersOf(text).map((letter) => letter.end)];
  const snap = (offset) => edges.find((edge) => edge >= offset);
  const moved = ents.map((ent) => ({ ...ent, start: snap(ent.start), end: snap(ent.end) }));
  return moved.filter(({ start, end }) => [...text].slice(start, end).join("").trim());
}

/** Words, cut where a name begins or ends; marks of punctuation; and spaces. */
function piecesOf(letters, ents) {
  const pieces = [];
  for (const letter of letters) {
    const name = ents.find((ent) => ent.start < letter.end && letter.start < ent.end);
    const last = pieces.at(-1);
    if (last?.isWord && letter.isWord && last.name === name) {
      Object.assign(last, { end: letter.end, text: last.text + letter.text });
    } else {
      pieces.push({ ...letter, name });
    }
  }
  return pieces;
}

/** Fills `node`, and gives the pieces that are not spaces, each with its element. */
export function draw(node, text, ents, types) {
  const pieces = piecesOf(lettersOf(text), ents);
  node.dir = directionOf(text);
  node.replaceChildren();
  let mark;
  pieces.forEach((piece, i) => {
    const { name } = piece;
    if (name && name !== pieces[i - 1]?.name) {
      const isDoubtful = name.score < DOUBTFUL;
      const tag = element("span", { className: "tag" });
      tag.dataset.text = name.label + (isDoubtful ? "?" : "");
      mark = element("mark", { className: isDoubtful ? "doubtful" : "" }, tag);
      node.append(coloured(mark, types.indexOf(name.label)));
    }
    piece.node = piece.isSpace ? piece.text : element("span", { className: "word" }, piece.text);
    (name ? mark : node).append(piece.node);
  });
  return pieces.filter((piece) => !piece.isSpace);
}

export class Editor {
  types = [];
  type = 0; // the number of the type that the mouse gives
  ents = [];
  #text = "";
  #words = [];
  #earlier = [];
  #selection = null; // {anchor, focus}: an offset inside the word at each end
  #isDragging = false;
  #isTypeChosen = false;

  constructor(node, onChange) {
    Object.assign(this, { node, onChange });
    node.onpointerdown = (event) => this.#press(event);
    node.onpointermove = (event) => this.#drag(event);
    node.onpointerup = () => this.#release();
    node.onpointercancel = () => this.deselect();
  }

  open(text, ents) {
    this.#text = text;
    this.#earlier = [];
    this.#selection = null;
    this.ents = ents;
    this.redraw();
  }

  /** The name that is selected, if the selection is one word of it. */
  get name() {
    const words = this.#selected();
    return words.length === 1 && !this.#isDragging ? words[0].name : undefined;
  }

  get selectedText() {
    const words = this.name ? [this.name] : this.#selected();
    return words.length ? [...this.#text].slice(words[0].start, words.at(-1).end).join("") : "";
  }

  /** Mark the selection, or retype the selected name. With neither, only choose the type. */
  chooseType(number) {
    if (number >= this.types.length) return;
    this.type = number;
    this.#isTypeChosen = !this.#selection;
    const words = this.name ? [this.name] : this.#selected();
    if (words.length) this.#mark(words[0].start, words.at(-1).end, this.types[number]);
    else this.redraw();
  }

  /** One word to the left (-1) or the right (1), as it is seen. */
  move(step, extend) {
    if (this.node.dir === "rtl") step = -step;
    const at = this.#selection ? this.#numberAt(this.#selection.focus) + step : step > 0 ? 0 : -1;
    const word = this.#selection ? this.#words[at] : this.#words.at(at);
    if (!word) return;
    const { name } = this; // to extend a name is to keep all of it
    const anchor = name ? (step > 0 ? name.start : name.end - 1) : this.#selection?.anchor;
    this.#select(extend && this.#selection ? anchor : word.start, word.start);
  }

  /** To the previous name (-1) or the next (1), and round again. */
  jump(step) {
    const here = this.name?.start ?? this.#selection?.focus ?? (step > 0 ? -1 : Infinity);
    const names = step > 0 ? this.ents : this.ents.toReversed();
    const name = names.find((each) => step * (each.start - here) > 0) ?? names[0];
    if (name) this.#select(name.start, name.start);
  }

  /** Move the selected name's "start" or "end" by one letter. */
  nudge(edge, step) {
    const { name } = this;
    if (!name) return;
    const places = lettersOf(this.#text).filter((each) => !each.isSpace).map((each) => each[edge]);
    const place = (step > 0 ? places : places.reverse()).find((at) => step * (at - name[edge]) > 0);
    const { start, end } = { ...name, [edge]: place };
    const isFree = this.ents.every((each) => each === name || each.end <= start || end <= each.start);
    if (start < end && isFree) this.#mark(start, end, name.label);
  }

  remove() {
    const gone = this.#selected().map((word) => word.name);
    if (gone.some(Boolean)) this.change(this.ents.filter((each) => !gone.includes(each)));
  }

  change(ents) {
    this.#earlier.push(this.ents);
    this.ents = ents.toSorted((a, b) => a.start - b.start);
    this.redraw();
  }

  undo() {
    this.ents = this.#earlier.pop() ?? this.ents;
    this.redraw();
  }

  /** Whether anything was selected. */
  deselect() {
    const had = Boolean(this.#selection);
    this.#selection = null;
    this.#isDragging = false;
    this.#highlight();
    return had;
  }

  redraw() {
    this.#words = draw(coloured(this.node, this.type), this.#text, this.ents, this.types);
    for (const tag of this.node.querySelectorAll(".tag")) {
      tag.append(element("span", { className: "cross", title: "Remove" }));
    }
    this.#highlight();
  }

  #mark(start, end, label) {
    this.#selection = { anchor: start, focus: start };
    const others = this.ents.filter((each) => each.end <= start || end <= each.start);
    this.change([...others, { start, end, label }]);
  }

  #numberAt(offset) {
    return this.#words.findLastIndex((word) => word.start <= offset);
  }

  #selected() {
    if (!this.#selection) return [];
    const ends = Object.values(this.#selection).map((offset) => this.#numberAt(offset));
    return this.#words.slice(Math.min(...ends), Math.max(...ends) + 1);
  }

  #select(anchor, focus) {
    this.#selection = { anchor, focus };
    this.#highlight();
  }

  #highlight() {
    const words = this.#selected();
    for (const each of this.node.querySelectorAll(".chosen")) each.classList.remove("chosen");
    for (const word of words) word.node.classList.add("chosen");
    if (this.name) words[0].node.parentNode.classList.add("chosen");
    this.onChange();
  }

  /** The nearest word, so that a drag need not be neat. */
  #wordNear({ clientX: x, clientY: y }) {
    const gaps = this.#words.flatMap((word) =>
      Array.from(word.node.getClientRects(), (box) => {
        const across = Math.max(box.left - x, x - box.right, 0);
        return { word, gap: across + 20 * Math.max(box.top - y - 12, y - box.bottom - 12, 0) };
      }),
    );
    return gaps.reduce((best, each) => (each.gap < best.gap ? each : best));
  }

  #press(event) {
    if (event.button) return;
    const tag = event.target.closest(".tag");
    if (tag) {
      const { start } = this.#words.find((word) => word.node.parentNode === tag.parentNode);
      this.#select(start, start);
      if (event.target !== tag) {
        this.remove();
        this.deselect();
      }
      return;
    }
    const { word, gap } = this.#wordNear(event);
    if (gap > 12) return void this.deselect();
    this.node.setPointerCapture(event.pointerId);
    this.#isDragging = true;
    this.#select(word.start, word.start);
  }

  #drag(event) {
    if (this.#isDragging) this.#select(this.#selection.anchor, this.#wordNear(event).word.start);
  }

  #release() {
    if (!this.#isDragging) return;
    this.#isDragging = false;
    if (this.name) return this.#highlight();
    const words = this.#selected();
    // A drag across a name mends its edges, and leaves its type, unless one was just chosen.
    const kept = this.#isTypeChosen ? null : words.find((word) => word.name)?.name.label;
    this.#mark(words[0].start, words.at(-1).end, kept ?? this.types[this.type]);
    // Whoever chose the type first will do so again, and that must not retype this name.
    if (this.#isTypeChosen) this.deselect();
    this.#isTypeChosen = false;
  }
}
