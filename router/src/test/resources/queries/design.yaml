groups:
  account:
    tables:
      accounts: {k: hashed}
      orders: {k: hashed}
      notes: {k: hashed}
  reading:
    splitAt:
      - [4, b]
      - [8, a]
    tables:
      readings: {k: 1, t: 1}
      alarms: {k: 1, t: 1}
  visit:
    tables:
      visits: {id: hashed}
reference: [kinds]
