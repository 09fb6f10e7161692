# The paper's slice of the Physics and Astronomy Classification Scheme (PACS 2010, American Institute
# of Physics). `published_name` is what the authors scored against, where that is not the node's own.
#
# The fields are nine broad classes of the authors' APS tables. Their codes are not PACS digits and
# their names are not PACS names. The digits in `topics` are inferred: for 0, 2, 3, 6 and 8 from
# their content, and for the others from their sizes alone, so 1 and 7 may well be swapped.
scheme: pacs
match: prefix
primary_only: true
root: Physics
levels: [field, division, subdivision]
nodes:
  - code: "0"
    name: General
    topics: ["0"]
    inferred: true
    children:
      - code: "03"
        name: Quantum mechanics, field theories, and special relativity
        children:
          - {code: "03.65", name: Quantum mechanics}
          - {code: "03.67", name: Quantum information}
      - code: "05"
        name: Statistical physics, thermodynamics, and nonlinear dynamical systems
        children:
          - code: "05.40"
            name: Fluctuation phenomena, random processes, noise, and Brownian motion
          - {code: "05.45", name: Nonlinear dynamics and chaos}
  - code: "6"
    name: Elementary particles
    topics: ["1"]
    inferred: true
    children:
      - code: "11"
        name: &fields General theory of fields and particles
        children:
          - {code: "11.10", name: Field theory, published_name: *fields}
          - {code: "11.15", name: Gauge field theories, published_name: *fields}
      - code: "12"
        name: &models Specific theories and interaction models; particle systematics
        children:
          - {code: "12.38", name: Quantum chromodynamics}
          - {code: "12.60", name: Models beyond the standard model, published_name: *models}
  - code: "2"
    name: Classical physics
    topics: ["4"]
    inferred: true
    children:
      - code: "42"
        name: Optics
        children:
          - {code: "42.50", name: Quantum optics}
          - {code: "42.65", name: Nonlinear optics}
      - code: "47"
        name: &fluids Fluid dynamics
        children:
          - {code: "47.20", name: Flow instabilities, published_name: *fluids}
          - {code: "47.27", name: Turbulent flows, published_name: *fluids}
  - code: "3"
    name: Condensed matter
    topics: ["6", "7"]
    inferred: true
    children:
      - code: "71"
        name: &bulk Electronic structure of bulk materials
        children:
          - {code: "71.10", name: Theories and models of many-electron systems}
          - code: "71.20"
            name: Electron density of states and band structure of crystalline solids
            published_name: *bulk
      - code: "75"
        name: &magnetic Magnetic properties and materials
        children:
          - {code: "75.10", name: General theory and models of magnetic ordering}
          - code: "75.30"
            name: Intrinsic properties of magnetically ordered materials
            published_name: *magnetic
  - {code: "8", name: Interdisciplinary physics, topics: ["8"], inferred: true, role: extra}
  - {code: "1", name: Atomic and molecular physics, topics: ["3"], inferred: true, role: context}
  - {code: "4", name: Gases and plasmas, topics: ["5"], inferred: true, role: context}
  - {code: "5", name: Geophysics and astrophysics, topics: ["9"], inferred: true, role: context}
  - {code: "7", name: Nuclear physics, topics: ["2"], inferred: true, role: context}
