"use strict";
// Draws each element of class "chart" from its data-figures, once the part of the page that holds it is unfolded.
(() => {
  const INK = "#1c2733";
  const MUTED = "#5d6b7a";
  const RULE = "#e6eaef";
  // Okabe and Ito's colours, which stay apart for the colour-blind.
  const COLOURS = ["#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#7a5195", "#6b6b6b"];
  const SYMBOLS = ["circle", "rect", "triangle", "diamond"];

  const percent = (share) => `${Number((100 * share).toPrecision(2))}%`;
  const times = (speedup) => `${Number(speedup.toPrecision(3))}x`;
  const nodeNames = (count) => Array.from({ length: count }, (_, index) => `node ${index + 1}`);
  const axis = (settings) => ({
    axisLine: { lineStyle: { color: RULE } },
    axisTick: { show: false },
    splitLine: { lineStyle: { color: RULE } },
    nameLocation: "middle",
    nameTextStyle: { color: MUTED },
    ...settings,
    axisLabel: { color: MUTED, fontSize: 11, ...settings.axisLabel },
  });
  const grid = (settings) => ({ left: 4, right: 16, top: 12, bottom: 4, containLabel: true, ...settings });
  const guide = (position, text) => ({
    silent: true,
    symbol: "none",
    lineStyle: { color: MUTED, type: "dashed" },
    label: { formatter: () => text, color: MUTED, fontSize: 11, position: "end" },
    data: [position],
  });

  const kinds = {
    load({ rows, reads, writes }) {
      const even = 1 / rows.length;
      const series = Object.entries({ rows, reads, writes }).map(([name, data]) => ({
        name,
        data,
        type: rows.length > 32 ? "line" : "bar",
        showSymbol: false,
        barGap: "8%",
        barMaxWidth: 30,
      }));
      series[0].markLine = guide({ yAxis: even }, "even");
      series[0].markLine.precision = 6;
      return {
        color: ["#a9b6c4", COLOURS[0], COLOURS[1]],
        legend: { top: 0, left: 0, itemWidth: 12, itemHeight: 12 },
        tooltip: { trigger: "axis", valueFormatter: percent },
        grid: grid({ top: 36, right: 36 }),
        xAxis: axis({ type: "category", data: nodeNames(rows.length) }),
        yAxis: axis({ type: "value", splitNumber: 4, axisLabel: { formatter: percent } }),
        series,
      };
    },

    scaling({ curves }, width) {
      const beside = width > 800;
      const top = Math.max(4, ...curves.flatMap((curve) => curve.points.map(([, speedup]) => speedup)));
      const most = 2 ** Math.ceil(Math.log2(top));
      const series = curves.map(({ name, points }, index) => ({
        name,
        type: "line",
        data: points,
        symbol: SYMBOLS[index % SYMBOLS.length],
        symbolSize: 7,
        lineStyle: { width: index === 0 ? 3 : 1.6 },
        z: 20 - index,
      }));
      series.push({
        name: "ideal",
        type: "line",
        data: [[2, 2], [most, most]],
        symbol: "none",
        color: MUTED,
        lineStyle: { type: "dashed", width: 1 },
        tooltip: { show: false },
      });
      return {
        legend: {
          
          ...(beside ? { orient: "vertical", right: 0, top: 8 } : { top: 0, left: 0 }),
          textStyle: { width: 280, overflow: "truncate" },
        },
        tooltip: { formatter: ({ seriesName, value }) => `${seriesName}\n${times(value[1])} on ${value[0]} nodes` },
        grid: grid({ top: beside ? 12 : 12 + 24 * curves.length, right: beside ? 350 : 20, bottom: 22 }),
        xAxis: axis({ type: "log", logBase: 2, min: 2, max: 1024, splitNumber: 10, name: "nodes", nameGap: 26 }),
        yAxis: axis({ type: "log", logBase: 2, max: most, splitNumber: 12, axisLabel: { formatter: (value) => `${value}x` } }),
        series,
      };
    },

    heat({ windows }) {
      const nodes = windows[0].length;
      return {
        tooltip: { formatter: ({ value }) => `node ${value[1] + 1}: ${percent(value[2])} of window ${value[0] + 1}` },
        grid: grid({ top: 36, right: 4, bottom: 20 }),
        xAxis: axis({
          type: "category",
          data: windows.map((_, index) => index + 1),
          name: "oldest rows \u2192 newest",
          nameGap: 8,
          axisLabel: { show: false },
        }),
        yAxis: axis({ type: "category", data: nodeNames(nodes), inverse: true }),
        visualMap: {
          type: "piecewise",
          orient: "horizontal",
          top: 0,
          left: 0,
          itemWidth: 12,
          itemHeight: 12,
          itemGap: 8,
          textGap: 4,
          pieces: [
            { lt: 0.5 / nodes, label: "idle", color: "#f1f4f8" },
            { gte: 0.5 / nodes, lt: 1.35 / nodes, label: "even share", color: "#a8d0ea" },
            { gte: 1.35 / nodes, lt: Math.min(0.85, 2 / nodes), label: "busy", color: "#f3bd5e" },
            { gte: Math.min(0.85, 2 / nodes), label: "hot", color: "#c8401a" },
          ],
        },
        series: {
          type: "heatmap",
          progressive: 0,
          itemStyle: { borderColor: "#fff", borderWidth: nodes > 32 ? 0 : 1 },
          data: windows.flatMap((shares, window) => shares.map((share, node) => [window, node, share])),
        },
      };
    },

    values({ values, nodes }) {
      // One scale for all keys, so that a harmless value looks it.
      const most = Math.max(1 / nodes, ...values.map(({ share }) => share));
      return {
        tooltip: { formatter: ({ dataIndex }) => `${values[dataIndex].name}\n${values[dataIndex].label}` },
        grid: grid({ top: 24, right: 44 }),
        xAxis: axis({ type: "value", max: most * 1.3, show: false }),
        yAxis: axis({
          type: "category",
          inverse: true,
          data: values.map(({ name }) => name),
          axisLabel: { width: 110, overflow: "truncate", interval: 0 },
        }),
        series: {
          type: "bar",
          barMaxWidth: 16,
          barMinHeight: 1,
          data: values.map(({ share }) => ({ value: share, itemStyle: { color: share > 1 / nodes ? "#c8401a" : COLOURS[0] } })),
          label: { show: true, position: "right", color: INK, fontSize: 11, formatter: ({ dataIndex }) => values[dataIndex].label },
          markLine: { ...guide({ xAxis: 1 / nodes }, "one node's share"), precision: 6, label: { ...guide({}, "one node's share").label, position: "start" } },
        },
      };
    },

    moved({ names, moved, nodes }) {
      const least = guide({ xAxis: 1 / (nodes + 1) }, "the new node's share");
      return {
        tooltip: { valueFormatter: percent },
        grid: grid({ top: 24, right: 36 }),
        xAxis: axis({ type: "value", max: 1, axisLabel: { formatter: percent } }),
        yAxis: axis({ type: "category", inverse: true, data: names }),
        series: {
          type: "bar",
          barMaxWidth: 16,
          data: moved.map((share) => ({ value: share, itemStyle: { color: share > 2 / (nodes + 1) ? "#c8401a" : COLOURS[0] } })),
          markLine: { ...least, precision: 6, label: { ...least.label, position: "start" } },
        },
      };
    },
  };

  function drawUnfolded() {
    for (const place of document.querySelectorAll(".chart")) {
      if (place.closest("details:not([open])")) {
        continue;
      }
      const chart = echarts.getInstanceByDom(place) ?? echarts.init(place, null, { renderer: "svg" });
      if (place.dataset.width !== String(place.clientWidth)) {
        place.dataset.width = place.clientWidth;
        const option = kinds[place.dataset.kind](JSON.parse(place.dataset.figures), place.clientWidth);
        // Tooltips hold users' text, so they are drawn and never made into HTML.
        const tooltip = { ...option.tooltip, renderMode: "richText", confine: true };
        chart.resize();
        chart.setOption({ animation: false, color: COLOURS, ...option, tooltip }, true);
      }
    }
  }

  document.addEventListener("toggle", drawUnfolded, true);
  addEventListener("resize", drawUnfolded);
  matchMedia("print").addEventListener("change", drawUnfolded);
  drawUnfolded();
})();
