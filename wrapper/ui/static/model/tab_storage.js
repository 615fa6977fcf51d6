// What a person has typed or chosen for each session. It outlasts a reload, and ends with the tab.

const values = new Map();

export function recall(name, what, otherwise) {
  const key = `${name}/${what}`;
  if (!values.has(key)) values.set(key, JSON.parse(sessionStorage.getItem(key)));
  return values.get(key) ?? otherwise;
}

export function keep(name, what, value) {
  const key = `${name}/${what}`;
  values.set(key, value);
  try {
    sessionStorage.setItem(key, JSON.stringify(value));
  } catch {
    sessionStorage.removeItem(key); // storage is full, and an older value must not come back
  }
}
