// Zoom and search for the picture that flame_svg.c draws. Names are read and written only as text.
"use strict";
const LEAST_LABEL_WIDTH = 24;
const picture = document.documentElement;
const detail = document.getElementById("detail");
const group = document.getElementById("frames");
// A caller comes before its callees, and the root is its own caller.
const frames = [];
for (const element of group.children) {
    const frame = {
        element,
        name: element.querySelector("text").textContent.toLowerCase(),
        start: parseFloat(element.getAttribute("x")),
        width: parseFloat(element.getAttribute("width")),
    };
    frames.push(frame);
    frame.caller = frames[element.dataset.caller];
    element.onclick = () => zoom(frame);
    element.onmouseenter = () => describe(element.querySelector("title").textContent);
    element.onmouseleave = () => describe();
}
let zoomed = frames[0];
let summary = "";

function describe(text) {
    detail.textContent = text || summary || "Click a frame to zoom, / searches, and Esc resets.";
}

function zoom(target) {
    zoomed = target;
    const callers = new Set();
    for (let frame = target; frame !== frames[0]; frame = frame.caller) {
        callers.add(frame.caller);
    }
    const inside = new Set([target]);
    for (const frame of frames) {
        const {element} = frame;
        const isAbove = callers.has(frame);
        if (inside.has(frame.caller)) {
            inside.add(frame);
        }
        const width = isAbove ? 1 : frame.width / target.width;
        const start = isAbove ? 0 : (frame.start - target.start) / target.width;
        element.setAttribute("x", `${100 * start}%`);
        element.setAttribute("width", `${100 * width}%`);
        element.classList.toggle("above", isAbove);
        element.classList.toggle("hidden", !isAbove && !inside.has(frame));
        element.classList.toggle("narrow", width * innerWidth < LEAST_LABEL_WIDTH);
    }
}

// A stack counts once, however many of its frames match.
function search(text) {
    const counted = new Set();
    let share = 0;
    for (const frame of frames.slice(1)) {
        const matches = text !== "" && frame.name.includes(text.toLowerCase());
        frame.element.classList.toggle("found", matches);
        share += matches && !counted.has(frame.caller) ? frame.width : 0;
        if (matches || counted.has(frame.caller)) {
            counted.add(frame);
        }
    }
    const bound = group.dataset.whole === "yes" ? "" : "at least ";
    summary = text && `Matches: ${bound}${share.toFixed(2)} % of all`;
    describe();
}

function addSearchBox() {
    const box = document.createElementNS(picture.namespaceURI, "foreignObject");
    const input = document.createElementNS("http://www.w3.org/1999/xhtml", "input");
    Object.entries({x: "75%", y: 4, width: "25%", height: 28}).forEach(
        ([name, value]) => box.setAttribute(name, value));
    input.placeholder = "Search";
    input.style.cssText = "box-sizing:border-box;width:calc(100% - 6px);margin:2px;font:13px monospace";
    input.oninput = () => search(input.value);
    picture.appendChild(box).appendChild(input);
    addEventListener("keydown", event => {
        if (event.key === "Escape") {
            input.value = "";
            input.blur();
            search("");
            zoom(frames[0]);
        } else if (event.key === "/" && document.activeElement !== input) {
            event.preventDefault();
            input.focus();
        }
    });
}

if (frames.length > 0) {
    picture.setAttribute("width", "100%");
    addEventListener("resize", () => zoom(zoomed));
    addSearchBox();
    zoom(zoomed);
    describe();
}
