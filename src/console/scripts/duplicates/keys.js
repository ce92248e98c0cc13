// Moves the focus through the groups with the arrow keys.

/** @param {KeyboardEvent} event @param {HTMLElement} list It holds the groups.
 * @param {() => void} addPage Puts more groups in the list, if there are more. */
export function moveFocus(event, list, addPage) {
  const tile = /** @type {Element} */ (event.target).closest(".tile");
  const group = tile?.closest(".group");
  if (!tile || !group || event.altKey || event.metaKey) return;

  function nextGroup() {
    if (group === list.lastElementChild) addPage();
    return group?.nextElementSibling?.querySelector(".tile");
  }

  const groupBefore = group.previousElementSibling;
  /** @type {Record<string, () => Element | null | undefined>} */
  const targets = {
    ArrowLeft: () => tile.previousElementSibling ?? groupBefore?.querySelector(".tile:last-child"),
    ArrowRight: () => tile.nextElementSibling ?? nextGroup(),
    ArrowUp: () => groupBefore?.querySelector(".tile"),
    ArrowDown: nextGroup,
  };
  const target = targets[event.key]?.();
  if (!(target instanceof HTMLElement)) return;
  event.preventDefault();
  target.focus();
}
