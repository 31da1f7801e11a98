# Create a short slide deck with bullet points, notes and a chart.
from pptx import Presentation
from pptx.chart.data import CategoryChartData
from pptx.enum.chart import XL_CHART_TYPE
from pptx.util import Inches

deck = Presentation()
slide = deck.slides.add_slide(deck.slide_layouts[1])
slide.shapes.title.text = "Highlights"
slide.placeholders[1].text = "Three regions grew\nSouth needs attention"
slide.notes_slide.notes_text_frame.text = "Keep this short."

slide = deck.slides.add_slide(deck.slide_layouts[5])
slide.shapes.title.text = "Revenue"
data = CategoryChartData()
data.categories = ["North", "South", "East", "West"]
data.add_series("Q2", (1450, 910, 1800, 1020))
slide.shapes.add_chart(XL_CHART_TYPE.COLUMN_CLUSTERED, Inches(1), Inches(2), Inches(8), Inches(4.5), data)
deck.save("review.pptx")

for number, slide in enumerate(Presentation("review.pptx").slides, 1):
    for shape in slide.shapes:
        if shape.has_text_frame:
            print(number, [p.text for p in shape.text_frame.paragraphs])
        elif shape.has_chart:
            print(number, "chart", list(shape.chart.plots[0].series[0].values))
