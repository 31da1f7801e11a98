# Find the seasonal pattern in monthly visitors and forecast the next quarter.
import pandas as pd
from statsmodels.tsa.ar_model import AutoReg
from statsmodels.tsa.seasonal import seasonal_decompose

series = pd.read_csv("data/monthly.csv", index_col="month", parse_dates=True)["visitors"].asfreq("MS")
seasonal = seasonal_decompose(series, period=12).seasonal.iloc[:12]
print(f"Peak in {seasonal.idxmax():%B} ({seasonal.max():+.0f}), low in {seasonal.idxmin():%B} ({seasonal.min():+.0f})")

fit = AutoReg(series, lags=1, trend="ct", seasonal=True).fit()
for month, value in fit.forecast(3).items():
    print(f"{month:%Y-%m}: {value:.0f}")
