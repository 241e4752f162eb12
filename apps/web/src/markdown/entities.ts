const ENTITY = /&(?:#\d{1,7}|#x[\da-f]{1,6}|[a-z][a-z\d]{1,31});/gi;
const decoded = new Map<string, string>();

/** The browser has the table of names. Its parser sees one entity at a time, in an inert document. */
function decodeEntity(entity: string): string {
  let text = decoded.get(entity);
  if (text === undefined) {
    text = new DOMParser().parseFromString(`<p>${entity}`, "text/html").body.textContent ?? entity;
    // HTML also decodes the known start of an unknown name, as in "&notes;". Markdown does not.
    if (text.length > 1 && text.endsWith(";")) text = entity;
    decoded.set(entity, text);
  }
  return text;
}

export function decodeEntities(text: string): string {
  return text.replace(ENTITY, decodeEntity);
}
