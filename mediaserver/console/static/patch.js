// Makes an element like its newer copy by changing only what differs, so that focus and selection stay.
export function patch(old, fresh) {
  if (old.isEqualNode(fresh)) return;
  if (old.nodeType !== Node.ELEMENT_NODE) {
    old.nodeValue = fresh.nodeValue;
    return;
  }
  for (const name of old.getAttributeNames()) if (!fresh.hasAttribute(name)) old.removeAttribute(name);
  for (const { name, value } of fresh.attributes) if (old.getAttribute(name) !== value) old.setAttribute(name, value);

  // A child's match has the same tag and id. Those without an id pair up in order.
  const unused = [...old.childNodes];
  const children = [...fresh.childNodes].map((child) => {
    const place = unused.findIndex((each) => each.nodeName === child.nodeName && each.id === child.id);
    if (place < 0) return child;
    const [match] = unused.splice(place, 1);
    patch(match, child);
    return match;
  });
  for (const child of unused) child.remove();

  // Moving an element takes its focus away, so the others move around it.
  let anchor = children.findIndex((child) => child.contains(document.activeElement));
  if (anchor < 0) anchor = children.findIndex((child) => child.parentNode === old);
  if (anchor < 0) return old.append(...children);
  for (let place = anchor - 1; place >= 0; place--) {
    if (children[place].nextSibling !== children[place + 1]) children[place + 1].before(children[place]);
  }
  for (let place = anchor + 1; place < children.length; place++) {
    if (children[place].previousSibling !== children[place - 1]) children[place - 1].after(children[place]);
  }
}
