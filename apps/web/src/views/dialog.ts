import { byId } from "./dom";

/** Opens a dialog of index.html. Resolves to true if its form is submitted, false if it is dismissed. */
export function runDialog(id: string): Promise<boolean> {
  const dialog = byId(id, HTMLDialogElement);
  return new Promise((resolve) => {
    const finish = (submitted: boolean) => {
      dialog.close();
      resolve(submitted);
    };
    dialog.onsubmit = (event) => {
      event.preventDefault();
      finish(true);
    };
    dialog.onclick = ({ target }) => {
      if (target instanceof Element && target.closest("[data-close]")) finish(false);
    };
    // The event of an earlier closing can arrive after the dialog has opened again.
    dialog.onclose = () => {
      if (!dialog.open) resolve(false);
    };
    dialog.showModal();
  });
}
