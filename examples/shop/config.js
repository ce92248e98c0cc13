export const SERVER = "http://localhost:7373";
export const COLLECTION = "prints";
/** Every visitor can read this, so it must be the search key and never the admin key. */
export const SEARCH_KEY = "shop-window";
