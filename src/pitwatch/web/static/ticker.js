// A worker's timer keeps its pace in a hidden tab, where the page's own may fire once a minute.
setInterval(() => postMessage(null), 250);
