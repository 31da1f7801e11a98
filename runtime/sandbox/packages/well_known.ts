/** The Python packages that are installed, without asking, when a script imports them. */

const NAMED_AS_THEIR_MODULE = `
  numpy pandas scipy statsmodels pyarrow polars duckdb sympy mpmath networkx joblib xarray h5py numba shapely geopandas
  lightgbm nltk pint astropy pulp simpy uncertainties geopy pyproj folium
  matplotlib seaborn plotly altair bokeh wordcloud imageio qrcode svgwrite squarify graphviz pydot tifffile
  openpyxl xlsxwriter xlrd xlwt fastexcel pypdf PyPDF2 pdfplumber pymupdf pypdfium2 reportlab markdown markdownify
  mistune html2text docutils jinja2 markupsafe lxml html5lib defusedxml xmltodict feedparser icalendar
  docx2txt docxtpl mammoth pikepdf bleach cssselect
  toml tomli tomlkit json5 orjson ujson msgpack jsonschema jmespath deepdiff pydantic attrs simplejson ijson
  jsonlines marshmallow validators
  requests httpx aiohttp urllib3 certifi idna tenacity tldextract aiofiles anyio flask fastapi
  tabulate prettytable rich tqdm colorama termcolor humanize pygments click typer loguru
  pytz arrow pendulum babel regex chardet unidecode rapidfuzz emoji phonenumbers pycountry faker
  dateparser holidays isodate tzlocal thefuzz ftfy inflect natsort pyparsing lark
  packaging semver pathspec unidiff libcst pytest sqlalchemy sqlparse sqlglot cryptography psutil bcrypt
  hypothesis freezegun coverage black isort pyflakes pycodestyle radon
  six cachetools sortedcontainers toolz zstandard filelock
  charset_normalizer email_validator more_itertools tomli_w typing_extensions jsonpath_ng nest_asyncio numpy_financial
`.trim().split(/\s+/);

const PACKAGES: ReadonlyMap<string, string> = new Map([
  ...NAMED_AS_THEIR_MODULE.map((name) => [name, name.toLowerCase().replaceAll("_", "-")] as const),
  ...Object.entries({
    Bio: "biopython",
    Crypto: "pycryptodome",
    Levenshtein: "levenshtein",
    PIL: "pillow",
    attr: "attrs",
    bs4: "beautifulsoup4",
    cv2: "opencv-python-headless",
    dateutil: "python-dateutil",
    docx: "python-docx",
    dotenv: "python-dotenv",
    fitz: "pymupdf",
    fpdf: "fpdf2",
    frontmatter: "python-frontmatter",
    git: "gitpython",
    imblearn: "imbalanced-learn",
    jwt: "pyjwt",
    markdown_it: "markdown-it-py",
    mpl_toolkits: "matplotlib",
    pdfminer: "pdfminer-six",
    pptx: "python-pptx",
    pylab: "matplotlib",
    ruamel: "ruamel-yaml",
    skimage: "scikit-image",
    sklearn: "scikit-learn",
    slugify: "python-slugify",
    yaml: "pyyaml",
  }),
]);

const NAMES = new Set(PACKAGES.values());

/**
 * Optional dependencies. A script that imports the first module, and whose text matches, needs the others too. A row is
 * needed where that decides the engine, or where the library only tries the import.
 */
const OPTIONAL: [module: string, use: RegExp, modules: string[]][] = [
  ["pandas", /_excel\b|\bExcel(File|Writer)\b/, ["openpyxl"]],
  ["pandas", /\.xls\b|["']xlrd["']/, ["xlrd"]],
  ["pandas", /["']xlsxwriter["']/, ["xlsxwriter"]],
  ["pandas", /\bto_markdown\b/, ["tabulate"]],
  ["pandas", /_(parquet|feather|orc)\b|pyarrow["'\]]/, ["pyarrow"]],
  ["pandas", /\.(plot|plotting|hist|boxplot)\b/, ["matplotlib"]],
  ["pandas", /\bread_html\b/, ["lxml", "bs4", "html5lib"]],
  ["pandas", /\b(read|to)_xml\b/, ["lxml"]],
  ["pandas", /\.style\b|\bto_latex\b/, ["jinja2"]],
  ["pandas", /\b(read_sql\w*|to_sql)\([^]{0,300}:\/\/|["'](sqlite|postgresql|mysql)[\w+]*:\/\//, ["sqlalchemy"]],
  ["pandas", /_gradient\b/, ["matplotlib"]],
  ["pandas", /["'](kendall|spearman|cubic|quadratic|spline|polynomial|nearest|kde)["']|\.kde\(|win_type/, ["scipy"]],
  ["polars", /\bto_numpy\b/, ["numpy"]],
  ["polars", /\b(to|from)_(pandas|arrow)\b/, ["pandas", "pyarrow"]],
  ["polars", /\bread_excel\b/, ["fastexcel"]],
  ["polars", /\bwrite_excel\b/, ["xlsxwriter"]],
  ["pyarrow", /\bto_(pandas|numpy)\b/, ["pandas"]],
  ["duckdb", /(\.|fetch_?|to_)df\(|fetchnumpy/, ["pandas"]],
  ["duckdb", /arrow(_table)?\(/, ["pyarrow"]],
  ["duckdb", /timestamptz|with time zone|now\(\)/i, ["pytz"]],
  ["sklearn", /\bas_frame\b|["']pandas["']/, ["pandas"]],
  ["seaborn", /\bclustermap\b/, ["scipy"]],
  ["seaborn", /\b(lowess|logistic|robust)\s*=\s*True/, ["statsmodels"]],
  ["sympy", /\bplot(3d|_\w+)?\(/, ["matplotlib"]],
  ["networkx", /_pandas_/, ["pandas"]],
  ["networkx", /\.draw/, ["matplotlib"]],
  ["networkx", /pagerank|hits\(|_layout\b|_matrix\b|numpy|scipy/, ["scipy"]],
  ["plotly", /\bexpress\b/, ["pandas"]],
  ["plotly", /\btrendline\b/, ["statsmodels"]],
  ["lxml", /\bcssselect\b/, ["cssselect"]],
  ["jwt", /["']([REP]S\d{3}|EdDSA)["']/, ["cryptography"]],
  ["fastapi", /\btestclient\b/, ["httpx"]],
  ["bs4", /["'](lxml|lxml-xml|xml)["']/, ["lxml"]],
  ["bs4", /["']html5lib["']/, ["html5lib"]],
  ["openpyxl", /\bdrawing\.image\b/, ["PIL"]],
  ["qrcode", /\bmake(_image)?\(/, ["PIL"]],
  ["pypdf", /\.images\b/, ["PIL"]],
  ["pypdf", /\bdecrypt\b|AES/, ["cryptography"]],
  ["markdown", /\bcodehilite\b/, ["pygments"]],
  ["pydantic", /\b(EmailStr|NameEmail)\b/, ["email_validator"]],
];

/** These take long to import in the sandbox, so a template imports them once for all of its children. */
export const PRELOADED_MODULES: ReadonlyMap<string, string[]> = new Map([
  ["numpy", ["numpy", "numpy.random"]],
  ["pandas", ["pandas"]],
  ["requests", ["requests"]],
  ["httpx", ["httpx"]],
]);

/** The normalised name of the well-known package that has this top-level module. */
export function wellKnownPackageOf(module: string): string | undefined {
  return PACKAGES.get(module);
}

export function isWellKnownPackage(normalizedName: string): boolean {
  return NAMES.has(normalizedName);
}

/** The modules that the package with this normalised name will import on behalf of this source. */
export function optionalModulesOf(name: string | undefined, source: string): string[] {
  return OPTIONAL.flatMap(([user, use, modules]) => PACKAGES.get(user) === name && use.test(source) ? modules : []);
}
